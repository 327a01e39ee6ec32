# frozen_string_literal: true

module NsrunAgent
  # Follows minitest, test-unit and rspec. Their methods are traced and not replaced, since plug-ins
  # replace the same ones in ways that do not mix.
  module Runners
    OWN_FILE = %r{/(minitest/test|test/unit/testcase|rspec/core/(example|hooks))\.rb\z}
    MODULE_NAME = Module.instance_method(:name)

    @traces = [] # Keeps them from the garbage collector.
    @watched = {}

    class << self
      # Calls the block with the receiver whenever that method is called, or returns.
      def trace(owner, method, event)
        point = TracePoint.new(event) { |at| NsrunAgent.attempt { yield at.self } }
        target = owner.instance_method(method)
        target = target.super_method until target.owner == owner || !target.super_method
        point.enable(target: target)
        @traces << point
      end

      # The block begins a test for the receiver of that method, which lasts until the method
      # returns.
      def trace_test(owner, method, &begin_test)
        trace(owner, method, :return) { Tests.leave }
        trace(owner, method, :call, &begin_test)
      end

      # `run` calls capture_exceptions once for the set-up and the test, and then for each teardown.
      def watch_minitest(test_class)
        trace_test(test_class, :run) do |test|
          name = NsrunAgent.attempt { "#{test.class.name}##{test.name}" }
          Tests.enter('running', 'setup', name, NsrunAgent.attempt { test.name.to_s })
        end
        trace(test_class::LifecycleHooks, :after_setup, :return) { Tests.change_phase('') }
        trace(test_class, :capture_exceptions, :return) do
          Tests.change_phase('teardown') if called_by_run?
        end
      end

      # Plug-ins call capture_exceptions too.
      def called_by_run?
        frames = Notes.capture_stack.drop_while { |frame| frame.base_label != 'capture_exceptions' }
        frames[1]&.base_label == 'run'
      end

      def watch_test_unit(case_class)
        trace_test(case_class, :run) do |test|
          name = NsrunAgent.attempt { "#{test.class.name}##{test.local_name}" }
          Tests.enter('running', 'setup', name, NsrunAgent.attempt { test.method_name })
        end
        trace(case_class, :run_test, :call) { Tests.change_phase('') }
        trace(case_class, :run_test, :return) { Tests.change_phase('teardown') }
      end

      def watch_example(example_class)
        trace_test(example_class, :run) do |example|
          name = NsrunAgent.attempt { "#{rspec_file(example)}::#{example.full_description}" }
          Tests.enter('running', 'setup', name)
        end
        trace(example_class, :run_before_example, :return) { Tests.change_phase('') }
        trace(example_class, :run_after_example, :call) { Tests.change_phase('teardown') }
      end

      def watch_group(group_class)
        hooks = { run_before_context_hooks: 'shared-setup',
                  run_after_context_hooks: 'shared-teardown' }
        hooks.each do |method, phase|
          trace_test(group_class.singleton_class, method) do |group|
            Tests.enter('file', phase, NsrunAgent.attempt { rspec_file(group) })
          end
        end
      end

      def rspec_file(example)
        example.metadata[:rerun_file_path].delete_prefix('./')
      end

      # A class may be opened before its methods exist, and then is tried again at its next `end`.
      def consider(loaded)
        name = MODULE_NAME.bind_call(loaded)
        watcher, needed = WATCHERS[name]
        return if !watcher || @watched[name] || (needed && !loaded.method_defined?(needed))

        @watched[name] = true
        watcher.call(loaded)
      end

      def watch
        @traces << TracePoint.trace(:end) { |at| NsrunAgent.attempt { consider(at.self) } }
        # What the command line names with -r is loaded before the agent.
        WATCHERS.each_key do |name|
          NsrunAgent.attempt { consider(Object.const_get(name)) if loaded?(name) }
        end
      end

      def loaded?(name)
        name.split('::').reduce(Object) do |owner, part|
          return false if !owner.const_defined?(part, false) || owner.autoload?(part)

          owner.const_get(part, false)
        end
      end
    end

    # For each class, what to do once it has that method.
    WATCHERS = {
      'Minitest::Test' => [method(:watch_minitest), :capture_exceptions],
      'Test::Unit::TestCase' => [method(:watch_test_unit), :local_name],
      'RSpec::Core::Example' => [method(:watch_example), :run],
      'RSpec::Core::ExampleGroup' => [method(:watch_group), :described_class],
      'UNIXServer' => [Sockets.method(:watch)]
    }.freeze

    NsrunAgent.attempt { watch }
  end
end
