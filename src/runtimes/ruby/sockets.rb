# frozen_string_literal: true

module NsrunAgent
  # Sends a note before each call that binds a socket, connects one, or asks a name server.
  #
  # A signal can fail such a call with EINTR while it waits for nsrun, and it is then made again.
  # For a connect, Ruby takes EINTR to mean that it is under way, and returns a socket with no peer.
  module Sockets
    # A socket that a suite has replaced by a stub never gets a peer.
    TRIES_MAX = 100

    REPEATED = <<~RUBY.freeze
      tries = 0
      begin
        ::NsrunAgent::Calls.announce_whole
        result = %<original>s(*args, &block)
        while (tries += 1) < #{TRIES_MAX} && %<condition>s
          result = %<original>s(*args, &block)
        end
        result
      rescue ::Errno::EINTR
        retry if (tries += 1) < #{TRIES_MAX}
        ::Kernel.raise
      ensure
        ::NsrunAgent.attempt { ::NsrunAgent::Notes.send_note('done') }
      end
    RUBY

    class << self
      # A TCP connection that was made and then reset has no peer either, but it has got a port.
      def never_connected?(socket)
        NsrunAgent.attempt do
          @getpeername.bind_call(socket)
          false
        rescue Errno::ENOTCONN
          own = @local_address.bind_call(socket)
          own.unix? || (own.socktype == Socket::SOCK_STREAM && own.ip_port.zero?)
        end
      end

      # UNIXServer is the last class that the socket library defines.
      def watch(unix_server)
        @getpeername = BasicSocket.instance_method(:getpeername)
        @local_address = BasicSocket.instance_method(:local_address)
        unconnected = '::NsrunAgent::Sockets.never_connected?(self)'

        { unix_server => %i[initialize], TCPServer => %i[initialize], UDPSocket => %i[bind connect],
          Socket => %i[bind connect_nonblock] }.each do |owner, names|
          Calls.replace_all(owner, names, REPEATED, condition: 'false')
        end
        { TCPSocket => %i[initialize], UNIXSocket => %i[initialize], Socket => %i[connect] }
          .each { |owner, names| Calls.replace_all(owner, names, REPEATED, condition: unconnected) }
        Calls.replace_all(Addrinfo.singleton_class, %i[getaddrinfo], Calls::WHOLE)
      end
    end
  end
end
