# frozen_string_literal: true

# Defines a test twice: for the extension's own pools, and for the preloaded library's.
module BothPools
  def in_both_pools(name, &test)
    { "own" => false, "preloaded" => true }.each do |pools, preload|
      define_method("test_#{name}_in_#{pools}_pools") { instance_exec(preload, &test) }
    end
  end
end
