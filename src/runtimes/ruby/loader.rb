# frozen_string_literal: true

# The start of the file that nsrun has Ruby load, under --blame. nsrun appends a call of `start`.
#
# Any version of Ruby may get here, so this part keeps to the oldest syntax. The rest comes as
# strings, and is compiled only if the version is known to work.
module NsrunAgent
  # Takes nsrun's option out again, so that the suite sees what it would have seen. Bundler may have
  # been loaded first, and then has put its own option before ours and has saved a copy.
  def self.restore_environment(spare_name, spare_value)
    option = "-r#{__FILE__}"
    ENV[spare_name] = spare_value
    %w[RUBYOPT BUNDLER_ORIG_RUBYOPT].each do |name|
      options = ENV.fetch(name, '').b
      next unless options.include?(option)

      rest = options.sub("#{option} ", '').chomp(" #{option}")
      ENV[name] = options == option ? nil : rest
    end
  end

  # Ruby passes over frames whose file has such a name when it looks for the caller of `warn`.
  def self.start(spare_name, spare_value, sources)
    restore_environment(spare_name, spare_value)
    return unless RUBY_ENGINE == 'ruby' && RUBY_VERSION.to_i >= 3

    sources.each do |name, source|
      RubyVM::InstructionSequence.compile(source, "<internal:nsrun/#{name}>").eval
    end
  rescue StandardError, ScriptError
    # The suite runs on, and its leaks have no test.
  end
end
