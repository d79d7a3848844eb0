# frozen_string_literal: true

# Clocks, rounds and order statistics.
module Bench
  class << self
    # Measures each candidate once a round, starting each round one candidate later, so that
    # drift falls on all alike. Takes { name => candidate } and returns { name => [samples] }.
    def interleave(candidates, rounds: count("ROUNDS", 5))
      samples = candidates.transform_values { [] }
      rounds.times do |round|
        candidates.to_a.rotate(round).each { |name, candidate| samples[name] << yield(candidate) }
      end
      samples
    end

    # One figure out of samples that are hashes, without the candidates that lack it.
    def pluck(samples, key)
      samples.transform_values { |list| list.filter_map { |sample| sample[key] } }.reject { |_, list| list.empty? }
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def seconds
      start = now
      yield
      now - start
    end

    # The mean time of the block over that many calls, the cost of yielding included.
    def nanoseconds_each(calls)
      start = now
      done = 0
      while done < calls
        yield
        done += 1
      end
      (now - start) * 1e9 / calls
    end

    def median(values)
      sorted = values.sort
      (sorted[(sorted.size - 1) / 2] + sorted[sorted.size / 2]) / 2.0
    end

    # By nearest rank.
    def percentile(values, percent) = values.sort[(values.size * percent / 100.0).ceil - 1]

    def geometric_mean(values) = Math.exp(values.sum { |value| Math.log(value) } / values.size)

    # Three significant digits, and never an exponent.
    def figure(value)
      return value.round.to_s if value.abs >= 99.95 || value.zero?

      format("%.*f", (2 - Math.log10(value.abs).floor).clamp(1, 4), value)
    end
  end
end
