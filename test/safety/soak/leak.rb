# frozen_string_literal: true

# Loaded into the soak's worker, this keeps 30 MiB more each second, to show that the soak notices.
Thread.new do
  kept = []
  loop do
    kept << Array.new(30_000) { "x" * 1024 }
    sleep 1
  end
end
