# frozen_string_literal: true

require_relative "configuration/parse"

module Rockpool
  # A setting that does not exist, or a value that it cannot take.
  class ConfigurationError < ArgumentError; end

  # Every setting of the gem. Each feature declares its own with Configuration.setting.
  class Configuration
    class << self
      def current = @current ||= new

      def settings = @settings ||= []

      # Declares a setting, which ROCKPOOL_<NAME> overrides. `type` names a method of Parse, or a block does the
      # parsing. An optional setting can be switched off, and is then nil.
      def setting(name, type = nil, default: nil, optional: false, min: nil, &parser)
        parser ||= Parse.method(type)
        settings << name
        attr_reader name

        define_method(:"#{name}=") { |raw| assign(name, name, raw, parser, optional, min) }
        variable = "ROCKPOOL_#{name.upcase}"
        typed = ENV.fetch(variable, "")
        source, raw = typed.b.strip.empty? ? [name, default] : [variable, typed]
        current.__send__(:assign, name, source, raw, parser, optional || raw.nil?, min)
        name
      end
    end

    private_class_method :new

    def to_h = self.class.settings.to_h { |name| [name, public_send(name)] }

    private

    def assign(name, source, raw, parser, optional, min)
      value = optional && Parse.off?(raw) ? nil : parser.call(raw)
      raise ArgumentError, "it must be at least #{min}" if min && value && value < min

      instance_variable_set(:"@#{name}", value)
    rescue ArgumentError => e
      raise ConfigurationError, "Rockpool cannot use #{raw.inspect} for #{source}: #{e.message}", cause: nil
    end

    def method_missing(method, *)
      name = method.to_s.delete_suffix("=")
      known = self.class.settings.map(&:to_s)
      require "did_you_mean/spell_checker"
      guess = DidYouMean::SpellChecker.new(dictionary: known).correct(name).first
      advice = guess ? "Did you mean #{guess}?" : "The settings are #{known.sort.join(", ")}."
      raise ConfigurationError, "Rockpool has no setting named #{name}. #{advice}"
    end

    def respond_to_missing?(*) = false
  end
end
