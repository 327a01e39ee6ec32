"""Binds and connections get their tests and lines where an agent or a library stands between the
test and the call."""

import pytest
from generated import TOOLS, place_of, places
from harness import Mode
from test_ports import PRIVATE, service, with_a_name_server  # noqa: F401

pytestmark = pytest.mark.slow
extended = pytest.mark.extended

NODE = """
const net = require('net');
const { test } = require('node:test');
const settled = (emitter) => new Promise((end) => emitter.on('error', end).on('listening', end));

test('holds', async () => {
  await settled(net.createServer().listen(2000, '127.0.0.1').unref()); // holder
});
test('wants', async () => {
  throw await settled(net.createServer().listen(2000)); // victim
});
test('calls', async () => {
  await settled(net.connect(SERVICE, '127.0.0.1')); // caller
});
"""

RUBY = """
require 'minitest/autorun'
require 'socket'
class Ports < Minitest::Test
  i_suck_and_my_tests_are_order_dependent!
  def test_1_holds
    $kept = TCPServer.new('127.0.0.1', 2000) # holder
  end
  def test_2_wants
    TCPServer.new('0.0.0.0', 2000) # victim
  end
  def test_3_calls
    assert_raises(Errno::ECONNREFUSED) { Socket.tcp('127.0.0.1', SERVICE) } # caller
  end
end
"""

GO = """
package ports
import ("net"; "testing")
var kept net.Listener
func Test_holds(t *testing.T) {
    kept, _ = net.Listen("tcp", "127.0.0.1:2000") // holder
}
func Test_wants(t *testing.T) {
    _, err := net.Listen("tcp", ":2000") // victim
    t.Fatal(err)
}
func Test_calls(t *testing.T) {
    net.Dial("tcp", "127.0.0.1:SERVICE") // caller
}
"""

NODES = ["node", pytest.param(TOOLS / "nodejs-26/bin/node", marks=extended)]
RUBIES = ["ruby", pytest.param(TOOLS / "ruby-4.0/bin/ruby", marks=extended)]


def check(box, port, name, source, *command):
    box.write(name, source.replace("SERVICE", str(port)))
    run = box.start(*PRIVATE, "--report", box.dir / "report.json", cmd=[*command, name])
    result = box.finish(run, patience=300)
    report = box.report()
    assert (result.code, report["port_clash_count"], report["blocked_count"]) == (1, 1, 1), result
    (clash,), (call,) = report["port_clashes"], report["blocked"]
    for origin, test, word in [
        (clash["holder"]["origin"], "holds", "holder"),
        (clash["origin"], "wants", "victim"),
        (call["origin"], "calls", "caller"),
    ]:
        assert origin["test"].endswith(test) and place_of(box, name, word) in places(origin), origin


@pytest.mark.parametrize("node", NODES, ids=["oldest", "newest"])
def test_node(user, service, node):  # noqa: F811
    check(user, service, "ports.test.js", NODE, node)


@pytest.mark.parametrize("ruby", RUBIES, ids=["oldest", "newest"])
def test_ruby(user, service, ruby):  # noqa: F811
    check(user, service, "ports_test.rb", RUBY, ruby)


@extended
def test_go(user, service):  # noqa: F811
    check(user, service, "ports_test.go", GO, "go", "test", "-vet=off")


@pytest.mark.parametrize("node", NODES, ids=["oldest", "newest"])
def test_nodes_lookup_has_its_test_though_a_pool_makes_it(boxes, node):
    box = boxes(Mode("root"))
    box.write(
        "a.test.js",
        """
        require('node:test').test('asks', () => new Promise((end) => {
          require('http').get('http://films.invalid/').on('error', end); // asker
        }));
        """,
    )
    result, report = with_a_name_server(box, [node, "a.test.js"])
    (call,) = report["blocked"]
    assert result.code == 0 and call["origin"]["test"].endswith("asks")
    assert place_of(box, "a.test.js", "asker") in places(call["origin"])


STORM = """
require 'socket'
trap('USR1') {}
server = TCPServer.new('127.0.0.1', 0)
port, parent = server.addr[1], Process.pid
sender = fork { 200_000.times { Process.kill('USR1', parent); sleep 0.0001 } }
begin
  300.times do
    [TCPSocket.new('127.0.0.1', port), Socket.tcp('127.0.0.1', port)].each do |client|
      client.write('x')
      client.close
      server.accept.close
    end
  end
ensure
  Process.kill('KILL', sender)
  Process.wait(sender)
end
"""


@pytest.mark.parametrize("ruby", RUBIES, ids=["oldest", "newest"])
def test_signals_fail_no_connection_of_rubys(user, ruby):
    assert user.run(*PRIVATE, cmd=[ruby, "-e", STORM]) == (0, "", "")
