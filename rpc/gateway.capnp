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

  serveHttp @1 (listener :Api.Descriptor, settings :HttpSettings, keys :List(Key), ports :Ports,
                webhooks :Webhooks);
  # Serves the node's HTTP API, console and webhooks, and never returns.

  servePorts @2 (listener :Api.Descriptor);
  # After the last: serves the shared ports and the downloads, which have an origin of their own.

  serveMcp @3 (sandbox :Api.Sandbox, output :Api.ByteSink) -> (input :Api.ByteSink);
  # For `splox-node mcp`: MCP's stdio transport. `input.end` returns once all is answered.

  joinFleet @4 (settings :FleetSettings, node :Api.Node, member :Member) -> (fleet :Api.Fleet);
  # Connects, and from then on takes runs for good. `node` has the role of the fleet's tenant.
}

struct FleetSettings {
  name @0 :Text;
  urls @1 :List(Text);
  maxRuns @2 :UInt32;
  leaseSeconds @3 :Float64;  # This and the next only if the streams are yet to be made.
  keepSeconds @4 :Float64;

  user @5 :Text;
  password @6 :Text;
  token @7 :Text;
  credentials @8 :Text;    # What a .creds file holds.
  authorities @9 :Text;    # This and the next two are PEM.
  certificate @10 :Text;
  privateKey @11 :Text;
}

interface Member {
  # What a fleet's worker needs of its node, beyond the public objects.

  knows @0 (run :Text, events :UInt64, time :Int64, asLast :Bool, chat :Text) -> (known :Bool);
  # Whether the node's record of it is in that chat, and has that many events, the last of that time.

  adopt @1 (run :Text, follows :Text, request :Api.RunRequest, events :List(Text));
  # Replaces that record, which becomes the last of its chat.

  start @2 (run :Text, request :Api.RunRequest, sandbox :Text, spec :Api.SandboxSpec,
            resume :Bool, moved :Bool, otherSpec :Bool)
      -> (run :Api.Run, hold :Hold, created :Bool);
  # `moved` says that the named sandbox was last on another node, and `otherSpec` that it was made
  # from another spec.

  has @3 (sandbox :Text) -> (has :Bool);
}

interface Hold {
  # Dropping it interrupts the run.

  confirm @0 (events :UInt64);
  # The fleet has that many of its events. A tool call waits for all those before it.
}

struct HttpSettings {
  identity @0 :Text;       # PEM of a key and its certificates. Empty without TLS.
  idleSeconds @1 :Float64;
  mostBodyBytes @2 :UInt64;
  portsDomain @3 :Text;    # With its port, if it has one. Empty if tokens are in the path.
  internet @4 :Bool;       # An E2B sandbox has it unless it declines.
  localNames @5 :Bool;     # A browser that comes by the loopback is sent to TOKEN.localhost.
}

struct Key {
  secret @0 :Text;
  tenant @1 :Text;         # Empty for an admin.
  node @2 :Api.Node;       # With that role.
}

interface Ports {
  open @0 (token :Text) -> (port :UInt16, handOver :Api.Descriptor, lease :Lease, tenant :Text);
  # The sandbox's pid 1 sends two TCP sockets on `handOver`, for IPv4 and IPv6, which connect
  # within the sandbox. The port is zero if no share has that token.

  findDownload @1 (token :Text) -> (download :Download, name :Text, bytes :UInt64, tenant :Text);
  # `download` is null if no artifact has that token.
}

interface Download {
  read @0 (offset :UInt64) -> (bytes :Data);
  # A piece of the artifact. It fails once that has been removed.
}

interface Webhooks {
  find @0 (actor :Text, trigger :Text) -> (found :Bool, secret :Text, tenant :Text);
  # The secret is empty if it takes the keys of the admins and of that tenant.

  deliver @1 (actor :Text, trigger :Text, body :Text, key :Text)
      -> (actor :Api.Actor, letter :Api.Letter, repeated :Bool);
}

interface Lease {
  # The sandbox is not idle while one is held.

  watch @0 ();
  # Returns once the share is revoked or has expired.
}

interface Gate {
  # The supervisor makes every decision, so the gateway has no state to lose.

  request @0 (host :Text, port :UInt16, forCaller :Bool) -> (refusal :Text, route :Route);
  # Before the name is looked up. A refusal is one line of ASCII for the agent. With `forCaller`,
  # a service sandbox asks to be judged by the rules of the sandbox that it works for.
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
