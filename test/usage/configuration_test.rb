# frozen_string_literal: true

require "test_helper"

class ConfigurationTest < Minitest::Test
  Parse = Rockpool::Configuration::Parse

  READINGS = {
    boolean: { true => [true, "TRUE", " yes\r\n", "On", 1, "'true'"], false => [false, "False", "off", "0", :no] },
    size: {
      64 << 20 => [64 << 20, "64MB", "64 mb", "64MiB", "64Mi", "64m\n", "64\u00A0MB", "64.megabytes", "67,108,864"],
      1536 => ["1.5K", '"1.5 kB"', "1536 bytes", "1_536", 1536.0]
    },
    count: { 250_000 => [250_000, "250k", "250,000", "250_000", "0.25M", "2.5e5"] },
    duration: { 90.0 => [90, "90", "90s", "1.5 Minutes", "1.5m", "90000ms", "90.seconds"], 0.5 => [0.5, ".5"] }
  }.freeze

  REFUSALS = {
    boolean: { "maybe" => /true or false/, nil => /true or false/ },
    size: { "1,5 GB" => /comma/, "1.000" => /point/, "-1" => /a size/, "5 parsecs" => /a size/, "\xFF" => /a size/ },
    count: { "1.500" => /point/, "many" => /whole number/, Float::NAN => /whole number/ },
    duration: { "1,5" => /comma/, "5 MB" => /a duration/, "" => /a duration/ }
  }.freeze

  def test_reads_values_as_people_type_them
    READINGS.each do |type, readings|
      readings.each { |value, forms| forms.each { assert_equal value, Parse.public_send(type, _1), _1.inspect } }
    end
  end

  def test_names_what_is_wrong_with_a_value
    REFUSALS.each do |type, refusals|
      refusals.each do |raw, cause|
        assert_match cause, assert_raises(ArgumentError, raw.inspect) { Parse.public_send(type, raw) }.message
      end
    end
  end

  def test_names_a_misspelt_setting
    error = assert_raises(Rockpool::ConfigurationError) { Rockpool.configure { _1.warn_objetcs = 1 } }

    assert_equal "Rockpool has no setting named warn_objetcs. Did you mean warn_objects?", error.message
    assert_match(/The settings are .*reclaim/, assert_raises(ArgumentError) { Rockpool.configure(zzz: 1) }.message)
  end

  def test_a_bad_value_names_the_setting_and_changes_nothing
    before = Rockpool.config.to_h
    error = assert_raises(Rockpool::ConfigurationError) { Rockpool.configure(reclaim_after: 0) }

    assert_equal "Rockpool cannot use 0 for reclaim_after: it must be at least 0.01", error.message
    assert_equal before, Rockpool.config.to_h
  end

  def test_the_environment_sets_defaults_and_code_has_the_last_word
    env = { "ROCKPOOL_WARN_GROWTH" => "1 GB\r", "ROCKPOOL_RECLAIM" => " ", "ROCKPOOL_WARN_OBJECTS" => "5" }
    settings = ruby_value('Rockpool.configure(warn_objects: "off").to_h', env:)

    assert_equal [1 << 30, true, nil], settings.values_at(:warn_growth, :reclaim, :warn_objects)
  end

  def test_a_bad_variable_is_named_at_boot
    assert_includes run_ruby("", env: { "ROCKPOOL_RECLAIM_AFTER" => "soon" }).err, '"soon" for ROCKPOOL_RECLAIM_AFTER'
  end
end
