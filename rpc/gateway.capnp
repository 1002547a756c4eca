# What passes between the supervisor and splox-gateway.

@0xc3a1f6e08b5d2947;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("splox::rpc");

using Api = import "node.capnp";

interface Gateway {
  # The bootstrap object of splox-gateway, served on its file descriptor 3.

  serve @0 (handOver :Api.Descriptor, gate :Gate);
  # Is one sandbox's proxy and resolver until the call is dropped. The sandbox's pid 1 sends the
  # listeners on the socket `handOver`.
}

interface Gate {
  # The supervisor makes every decision, so the gateway has no state to lose.

  request @0 (host :Text, port :UInt16) -> (refusal :Text, route :Route);
  # Before the name is looked up. A refusal is one line of ASCII for the agent.
}

struct Route {
  passage @0 :Passage;

  proxyHost @1 :Text;      # If set, the connection goes through this upstream proxy.
  proxyPort @2 :UInt16;
  proxyAuthorization @3 :Text;

  secrets @4 :List(Secret);
  identity @5 :Text;       # With secrets: PEM of a key and a certificate for the host.

  struct Secret {
    placeholder @0 :Text;
    value @1 :Text;
  }
}

interface Passage {
  choose @0 (addresses :List(Text)) -> (refusal :Text, addresses :List(Text));
  # Of the host's addresses, those that may be connected to.

  watch @1 ();
  # Returns once the rules no longer allow all that was chosen.

  fail @2 (reason :Text) -> (refusal :Text);
  # The host could not be reached, or not be trusted.
}
