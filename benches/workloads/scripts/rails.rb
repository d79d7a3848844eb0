# frozen_string_literal: true

require "tmpdir"

def work(_random)
  ENV["DATABASE_URL"] = "sqlite3::memory:"
  require "rails"
  %w[active_record action_controller action_view action_mailer active_job].each { |part| require "#{part}/railtie" }
  Dir.mktmpdir do |folder|
    application = Object.const_set(:Application, Class.new(Rails::Application))
    application.config.root = folder
    application.config.eager_load = true
    application.config.logger = Logger.new(nil)
    application.initialize!.middleware.size
  end
end
