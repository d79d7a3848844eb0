# frozen_string_literal: true

module Rockpool
  class Profile
    # Profiles of other processes. They are asked through their publishing folders, which only their owner can enter.
    module Remote
      class << self
        def take(pid, collect:, timeout:)
          folder = folder_of(pid)
          topic = collect ? "collected_profile" : "profile"
          answer = Publishing::Bell.ask([folder], topic, timeout:)[folder]
          raise Error, "process #{pid} did not answer within #{Figures.duration(timeout)}" unless answer
          raise Error, "in process #{pid}, #{Shared.printable(answer[1..])}" if answer.start_with?(REFUSAL)

          Profile.parse(answer)
        end

        # Of the processes that have one, and answer in time.
        def all(folders, timeout:)
          answers = Publishing::Bell.ask(folders, "profile", timeout:).values
          answers.reject { _1.empty? || _1.start_with?(REFUSAL) }.map { Profile.new(_1) }
        end

        private

        def folder_of(pid)
          folders = App.all.select(&:readable?).flat_map(&:processes).group_by { File.basename(_1).to_i }
          found = folders.fetch(pid) { raise Error, unreachable(pid, folders.keys) }
          found.one? ? found.first : raise(Error, "several containers publish a process #{pid} in this folder")
        end

        def unreachable(pid, pids)
          "process #{pid} is not publishing as this user, so it cannot be asked. A process publishes once it has " \
            "finished a request or job.#{" These do: #{pids.sort.join(", ")}." if pids.any?}"
        end
      end
    end
  end
end
