# frozen_string_literal: true

# Loaded into the soak's worker, this keeps 30 MiB more each second, to show that the soak notices.
Thread.new do
  kept = []
  loop do
    kept << ("x" * (30 << 20))
    sleep 1
  end
end
