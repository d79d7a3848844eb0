# frozen_string_literal: true

# An initializer that clocks publishing inside Redmine. Runs of Redmine differ by far more than 1%, so two of them
# cannot be compared; the CPU clocks of the code that publishes can.
module PublishingClock
  class << self
    attr_accessor :recording, :background

    def thread_seconds = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

    def to_a = [recording, background, Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)]
  end
  self.recording = self.background = 0.0

  def record(...)
    start = PublishingClock.thread_seconds
    super
  ensure
    PublishingClock.recording += PublishingClock.thread_seconds - start
  end
end

Rockpool::Publishing.singleton_class.prepend(PublishingClock)
# Runs on the background thread, whose whole CPU time is counted.
Rockpool::Publishing::Bell.topics["clock"] = lambda do
  PublishingClock.background = PublishingClock.thread_seconds
  PublishingClock.to_a.join(" ")
end
