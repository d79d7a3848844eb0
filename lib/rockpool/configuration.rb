# frozen_string_literal: true

require_relative "configuration/parse"

module Rockpool
  # A setting that does not exist, or a value that it cannot take.
  class ConfigurationError < ArgumentError; end

  # Every setting of the gem. Each feature declares its own with Configuration.setting.
  class Configuration
    # How one setting is read.
    class Setting
      def initialize(name, parser, optional, min)
        @name = name
        @parser = parser
        @optional = optional
        @min = min
      end

      def initial_value(default)
        variable = "ROCKPOOL_#{@name.upcase}"
        typed = ENV.fetch(variable, "")
        return parse(typed, variable) unless typed.b.strip.empty?

        parse(default) unless default.nil?
      end

      def parse(raw, source = @name)
        return if @optional && Parse.off?(raw)

        value = @parser.call(raw)
        @min && value < @min ? raise(ArgumentError, "it must be at least #{@min}") : value
      rescue ArgumentError => e
        raise ConfigurationError, "Rockpool cannot use #{raw.inspect} for #{source}: #{e.message}", cause: nil
      end
    end
    private_constant :Setting

    class << self
      def current = @current ||= new

      def settings = @settings ||= []

      # Declares a setting, which ROCKPOOL_<NAME> overrides. `type` names a method of Parse, or a block does the
      # parsing. An optional setting can be switched off, and is then nil.
      def setting(name, type = nil, default: nil, optional: false, min: nil, &parser)
        setting = Setting.new(name, parser || Parse.method(type), optional, min)
        variable = :"@#{name}"
        current.instance_variable_set(variable, setting.initial_value(default))
        attr_reader name

        define_method(:"#{name}=") { |raw| instance_variable_set(variable, setting.parse(raw)) }
        settings << name
        name
      end
    end

    private_class_method :new

    def to_h = self.class.settings.to_h { |name| [name, public_send(name)] }

    private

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
