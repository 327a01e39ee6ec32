# frozen_string_literal: true

module NsrunAgent
  # A test that is running, or a hook that runs for many, of which only the file is known.
  Test = Struct.new(:id, :state, :phase, :name, :method_name, :pid, :began_at, :over) do
    def describe(state = self.state, phase = self.phase)
      [id, state, phase, name]
    end
  end

  # Which test each thread is in.
  #
  # A thread that a test has started may later work for other tests, as a pool does. So it belongs
  # to that test only while the test is running. If others run beside it, the thread's block must
  # also have been written in the test's own method.
  module Tests
    NONE = [0, 'none', '', ''].freeze
    UNSAID = [0, '', '', ''].freeze
    REQUIRING = '<top (required)>'

    @own = {}.compare_by_identity # The tests of each thread, outermost first.
    @starters = ObjectSpace::WeakMap.new # The test that started each thread.
    @clock = 0 # It counts the tests that have begun.
    @last_overlap = -1 # When a test last began while another thread was in one.

    class << self
      # A runner's own tests run tests of their own. The outermost is the suite's.
      def enter(state, phase, name, method_name = nil)
        tests = @own[Thread.current] ||= []
        return tests.push(nil) if tests.first&.pid == PID.call

        # Another thread may begin a test during any of the calls below.
        now = @clock += 1
        @last_overlap = @clock if @own.size > 1
        pid = PID.call
        test = Test.new((pid << 32) + now, state, phase, name, method_name, pid, now)
        tests.unshift(test)
        Notes.send_note('begin', test.describe)
      end

      # The test of this thread, unless it is running another inside it.
      def innermost
        tests = @own[Thread.current]
        tests.first if tests&.last
      end

      def change_phase(phase)
        test = innermost
        return if !test || test.phase == phase

        test.phase = phase
        Notes.send_note('begin', test.describe)
      end

      def leave
        tests = @own.fetch(Thread.current)
        test = tests.last ? tests.shift : tests.pop
        @own.delete(Thread.current) if tests.empty?
        return unless test

        test.over = true
        Notes.send_note('end', test.describe)
      end

      def note_thread(thread)
        test = @own[Thread.current]&.first || @starters[Thread.current]
        @starters[thread] = test if test
      end

      # In a forked child, only the thread that forked is left.
      def forget_other_threads
        @own.select! { |thread, _| thread.equal?(Thread.current) }
      end

      # The id, state, phase and name for a note about a call with that stack.
      def identify(stack)
        test = @own[Thread.current]&.first
        return test.describe(state_here(test), loading?(stack) ? 'import' : test.phase) if test

        test = @starters[Thread.current]
        return test.describe(state_here(test, 'inherited')) if test && works_for?(test, stack)

        @clock.zero? ? UNSAID : NONE
      end

      private

      # A forked child has a copy of its parent's test, and cannot see when that ends.
      def state_here(test, usual = 'running')
        return test.state unless test.state == 'running'

        test.pid == PID.call ? usual : 'inherited'
      end

      def works_for?(test, stack)
        !test.over && (@last_overlap < test.began_at || stack.last&.base_label == test.method_name)
      end

      # The runner itself may be running inside a `require`, which does not count.
      def loading?(stack)
        inner = stack.take_while { |frame| !Runners::OWN_FILE.match?(frame.path) }
        inner.any? { |frame| frame.label == REQUIRING }
      end
    end
  end
end
