# frozen_string_literal: true

module Bench
  # One figure, measured for several candidates. +samples+ is { candidate => [numbers] },
  # +subject+ is the candidate that the targets judge, and +details+ is anything else worth keeping.
  Row = Struct.new(:id, :title, :unit, :samples, :subject, :targets, :higher_is_better, :details,
                   keyword_init: true) do
    def self.from_h(hash)
      fields = hash.transform_keys(&:to_sym).slice(*members)
      new(**fields, targets: fields[:targets].map { |target| Target.new(limit: target["limit"], of: target["of"]) })
    end

    def initialize(subject: "rockpool", targets: [], higher_is_better: false, details: {}, **rest)
      super
    end

    def medians = samples.transform_values { |values| Bench.median(values) }

    # The name of the best candidate other than the subject.
    def best
      others = medians.except(subject)
      others.key(higher_is_better ? others.values.max : others.values.min)
    end

    # The subject's median over another candidate's; nil without both.
    def ratio(other = "best")
      own, theirs = medians.values_at(subject, other == "best" ? best : other)
      own / theirs if own && theirs&.positive?
    end

    def missed? = targets.any? { |target| target.met?(self) == false }

    def to_h
      judged = targets.map { |target| target.to_h.merge(measured: target.measured(self), met: target.met?(self)) }
      super.merge(targets: judged, medians:)
    end
  end
end
