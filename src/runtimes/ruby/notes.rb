# frozen_string_literal: true

# nsrun's agent in Ruby. It tells nsrun which test and which lines are about to create a file or
# start a process.
#
# Nothing here may change what the suite does. So every patch is optional, and an error in the
# agent's own work is dropped.
module NsrunAgent
  # A suite may replace constants, as FakeFS does, and stub methods. These are the real ones.
  File = ::File
  Thread = ::Thread
  MKDIR = Dir.method(:mkdir)
  PID = Process.method(:pid)
  LOCATIONS = Kernel.instance_method(:caller_locations)
  EVERYTHING_WAITS = { Object => :never }.freeze
  Ractor.make_shareable(EVERYTHING_WAITS)

  # Runs some of the agent's own work. If that fails, as it does in any Ractor but the first, the
  # result is nil. An exception from another thread, such as a timeout, waits until afterwards,
  # since it would otherwise be dropped too.
  def self.attempt
    Thread.handle_interrupt(EVERYTHING_WAITS) do
      yield
    rescue StandardError, SystemStackError
      nil
    end
  end

  # Sends notes to nsrun. src/runtimes/agents/note.h describes them.
  module Notes
    PREFIX = '/dev/null/nsrun-note/'
    END_OF_FIELD = "\x1f"
    DEPTH_MAX = 200
    FRAMES_MAX = 12

    # nsrun decides what is the project's own. This only saves the room for what surely is not.
    FOREIGN = %r{\A<|/gems/[^/]+-\d|/lib/ruby/}

    # `test` is its id, state, phase and name.
    def self.send_note(kind, test = [0, '', '', ''], path = nil, frames = [])
      fields = [kind, *test, path && 'path', path, *frames]
      deliver(PREFIX + fields.map { |field| field.to_s.b.tr("\0\x1f", ' ') << END_OF_FIELD }.join)
    end

    def self.deliver(note)
      MKDIR.call(note)
    rescue Errno::EINTR
      retry
    rescue SystemCallError
      # It always fails. nsrun only reads the path.
    end

    def self.capture_stack
      LOCATIONS.bind_call(self, 1, DEPTH_MAX) || []
    end

    # Ruby gives a method that is written in C the file and line of its caller, which then follows.
    def self.frames_of(stack)
      own = stack.select { |frame| frame.absolute_path && !FOREIGN.match?(frame.absolute_path) }
      places = own.chunk { |frame| [frame.absolute_path, frame.lineno] }.first(FRAMES_MAX)
      places.flat_map { |place, frames| [*place, function_of(frames.last)] }
    end

    def self.function_of(frame)
      frame.base_label.start_with?('<') ? '' : frame.base_label
    end
  end
end
