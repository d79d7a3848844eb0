# frozen_string_literal: true

# Profiling: which lines allocate memory, and which still hold it.
module Rockpool
  autoload :Profile, "#{__dir__}/profile"

  private_constant :GcLog, :Pprof
  private_constant :Sampler if const_defined?(:Sampler, false)

  # This process's heap profile. With +collect+, a full GC runs first, so that garbage does not count as live.
  def self.profile(collect: false) = Profiling.take(collect:)

  Configuration.setting :profiling, :boolean, default: true
  Configuration.setting :profile_sample_bytes, :size, default: 512 << 10, min: 1
  Configuration.setting :profile_interval, :duration, default: 600, min: 0.1
  Configuration.setting :profile_dir, :text
  Configuration.setting :app_version, :text
  Configuration.setting(:on_profile) do |callback|
    callback.respond_to?(:call) ? callback : raise(ArgumentError, "expected something that responds to call")
  end

  # Keeps the sampler and the schedule in step with the settings.
  module Profiling
    autoload :Schedule, "#{__dir__}/profiling/schedule"

    # These settings take effect as they are assigned.
    module Settings
      %i[enabled= profiling= profile_sample_bytes= profile_interval= profile_dir= on_profile=].each do |writer|
        define_method(writer) { |raw| super(raw).tap { Profiling.apply } }
      end
    end

    @schedule = nil

    class << self
      def on? = Rockpool.malloc? && Rockpool.config.enabled && Rockpool.config.profiling

      def apply
        return unless Rockpool.malloc?

        config = Rockpool.config
        on? ? Sampler.start([config.profile_sample_bytes, 1 << 48].min) : Sampler.stop
        @schedule&.cancel
        @schedule = (Schedule.new if on? && (config.profile_dir || config.on_profile))
        nil
      end

      # A +recent+ profile has only what was allocated since the last such one.
      def take(collect: false, recent: false)
        GC.start if collect && on?
        pprof = Sampler.dump(labels.flatten, recent) if on?
        pprof ? Profile.new(pprof) : raise(Profile::Error, "there is no heap profile, because #{reason}")
      end

      # What Publishing::Bell sends to another process: a profile, or why there is none.
      def answer(collect:)
        take(collect:).message
      rescue Profile::Error => e
        "#{Profile::REFUSAL}#{e.message}"
      end

      # By endpoint, the live bytes that have outlasted a collection. "" stands for no endpoint.
      def retained
        return unless on?

        # One that is still under way has not freed its garbage.
        finished = GC.count - (GC.latest_gc_info(:state) == :none ? 0 : 1)
        Sampler.retained(finished)
      end

      def labels
        require "etc"
        { "service" => App.current.name, "host" => Etc.uname[:nodename], "version" => Rockpool.config.app_version,
          "pid" => Process.pid.to_s }.compact
      end

      private

      def reason
        return "the `profiling` or `enabled` setting is off" if Rockpool.malloc?

        "the pools do not serve malloc; start the program with `rockpool exec`"
      end
    end

    Configuration.prepend(Settings)
    apply
  end
end
