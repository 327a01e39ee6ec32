# frozen_string_literal: true

module NsrunAgent
  # Sends a note before each call that may create, change or remove a file, or start a process.
  #
  # The methods are redefined in place, with `def`. A prepended module would get in the way of
  # stubs, and a method made from a block could not be called in a Ractor.
  module Calls
    SCRATCH = "#{ENV.fetch('TMPDIR', nil)}/".b.freeze
    WRITING = File::WRONLY | File::RDWR | File::CREAT | File::TRUNC

    # Ruby's own handler for SIGCHLD can fail a call with EINTR while it waits for nsrun. Such a
    # call has not begun, so it is made again.
    WITH_PATH = <<~RUBY
      ::NsrunAgent::Calls.announce(args[%<position>d]) if %<condition>s
      begin
        %<original>s(*args, &block)
      rescue ::Errno::EINTR
        retry if !block && ::NsrunAgent::Calls.repeatable?(args[%<position>d], %<name>p, args.size)
        ::Kernel.raise
      end
    RUBY

    WHOLE = <<~RUBY
      begin
        ::NsrunAgent::Calls.announce_whole
        %<original>s(*args, &block)
      ensure
        ::NsrunAgent.attempt { ::NsrunAgent::Notes.send_note('done') }
      end
    RUBY

    FORKING = <<~RUBY
      result = %<original>s(*args, &block)
      ::NsrunAgent::Calls.announce_fork if result == 0
      result
    RUBY

    NEW_THREAD = <<~RUBY
      ::NsrunAgent.attempt { ::NsrunAgent::Tests.note_thread(self) }
      %<original>s(*args, &block)
    RUBY

    STARTED_THREAD = <<~RUBY
      thread = %<original>s(*args, &block)
      ::NsrunAgent.attempt { ::NsrunAgent::Tests.note_thread(thread) }
      thread
    RUBY

    class << self
      def send_call(kind, path = nil)
        stack = Notes.capture_stack
        Notes.send_note(kind, Tests.identify(stack), path, Notes.frames_of(stack))
      end

      # Other objects are not asked for their paths, since a mock may count how often it is asked.
      def path_of(argument)
        case argument
        when String then argument
        when defined?(::Pathname) && ::Pathname then argument.to_s
        end
      end

      def announce(argument)
        NsrunAgent.attempt do
          path = path_of(argument)
          send_call('now', path) if path
        end
      end

      def announce_whole
        NsrunAgent.attempt { send_call('during') }
      end

      def announce_fork
        NsrunAgent.attempt do
          Tests.forget_other_threads
          send_call('forked')
        end
      end

      # To open a FIFO or a device may truly wait. Of several paths, the first may be done already.
      def repeatable?(argument, method, count)
        NsrunAgent.attempt do
          path = path_of(argument)
          is_batch = count > 1 && %i[delete unlink].include?(method)
          path && !is_batch && !File.pipe?(path) && !File.chardev?(path)
        end
      end

      # The arguments are those of File.new.
      def writes?(args)
        args.size > 1 && NsrunAgent.attempt do
          options = Hash === args.last ? args.last : {} # rubocop:disable Style/CaseEquality
          [args[1], options[:mode], options[:flags]].any? { |mode| writing_mode?(mode) }
        end
      end

      def writing_mode?(mode)
        case mode
        when Integer then mode.anybits?(WRITING)
        when String then mode.match?(/\A[^:]*[wa+]/)
        end
      end

      # To remove something from the scratch is no leak and is never denied, and suites do it a lot.
      def removal_matters?(args)
        args.size == 1 && !NsrunAgent.attempt { path_of(args.first).b.start_with?(SCRATCH) }
      end

      def replace(owner, name, template, **values)
        is_private = owner.private_method_defined?(name)
        return unless is_private || owner.method_defined?(name)

        original = "__nsrun_#{name == :` ? 'backquote' : name}"
        owner.alias_method(original, name)
        owner.send(:private, original)
        body = format(template, original: original, name: name, **values)
        owner.module_eval("def #{name}(*args, &block)\n#{body}end", '<internal:nsrun/calls>') # rubocop:disable Style
        owner.send(:ruby2_keywords, name)
        owner.send(:private, name) if is_private
      end

      def replace_all(owner, names, template, position: 0, condition: 'true')
        names.each do |name|
          NsrunAgent.attempt do
            replace(owner, name, template, position: position, condition: condition)
          end
        end
      end

      def watch_files
        writing = '::NsrunAgent::Calls.writes?(args)'
        removing = '::NsrunAgent::Calls.removal_matters?(args)'

        replace_all(File, %i[initialize], WITH_PATH, condition: writing)
        replace_all(Kernel, %i[open], WITH_PATH, condition: writing)
        replace_all(IO.singleton_class, %i[sysopen], WITH_PATH, condition: writing)
        replace_all(IO.singleton_class, %i[write binwrite], WITH_PATH)
        replace_all(IO.singleton_class, %i[copy_stream], WHOLE)
        replace_all(File.singleton_class, %i[mkfifo truncate], WITH_PATH)
        replace_all(File.singleton_class, %i[link rename symlink], WITH_PATH, position: 1)
        replace_all(File.singleton_class, %i[delete unlink], WITH_PATH, condition: removing)
        replace_all(Dir.singleton_class, %i[mkdir], WITH_PATH)
        replace_all(Dir.singleton_class, %i[delete rmdir unlink], WITH_PATH, condition: removing)
      end

      def watch_processes
        [Kernel, Kernel.singleton_class].each do |owner|
          replace_all(owner, %i[` exec spawn system], WHOLE)
        end
        replace_all(IO.singleton_class, %i[popen], WHOLE)
        replace_all(Process.singleton_class, %i[exec spawn], WHOLE)
        replace_all(Process.singleton_class, %i[_fork daemon], FORKING)
        replace_all(Thread, %i[initialize], NEW_THREAD)
        replace_all(Thread.singleton_class, %i[fork start], STARTED_THREAD)
      end
    end

    watch_files
    watch_processes
  end
end
