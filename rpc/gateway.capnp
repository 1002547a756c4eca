# The internal protocol between the supervisor and splox-gateway.

@0xc3a1f6e08b5d2947;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("splox::rpc");

using Api = import "node.capnp";

interface Gateway {
  # The bootstrap object of splox-gateway, served on its file descriptor 3.

  serve @0 (handOver :Api.Descriptor, gate :Gate);
  # Acts as one sandbox's proxy and DNS resolver until the call is dropped. The sandbox's pid 1
  # sends the listening sockets on the socket `handOver`.

  serveHttp @1 (listener :Api.Descriptor, settings :HttpSettings, keys :List(Key), ports :Ports,
                webhooks :Webhooks);
  # Serves the node's HTTP API, console and webhooks, and never returns.

  servePorts @2 (listener :Api.Descriptor);
  # Call this after serveHttp. It serves the shared ports and the downloads, which have a web origin
  # of their own.

  serveMcp @3 (sandbox :Api.Sandbox, output :Api.ByteSink) -> (input :Api.ByteSink);
  # Serves MCP's stdio transport, for `splox-node mcp`. `input.end` returns once every request has
  # been answered.

  joinFleet @4 (settings :FleetSettings, node :Api.Node, member :Member) -> (fleet :Api.Fleet);
  # Connects to the fleet, and keeps taking runs from it. `node` has the rights of the fleet's
  # tenant.

  useKeys @5 (keys :List(Key));
  # Call this after serveHttp, whose keys it replaces. Requests in progress end if their key is gone.

  exportTraces @6 (settings :TraceSettings, queue :TraceQueue);
  # Sends the runs of `queue` to a collector, and never returns.
}

struct TraceSettings {
  endpoint @0 :Text;       # An http or https URL, with its path.
  headers @1 :List(Api.Label);
  serviceName @2 :Text;
  node @3 :Text;
  includeContent @4 :Bool;
}

interface TraceQueue {
  # The runs whose traces are not sent yet.

  next @0 () -> (runs :List(EndedRun));
  # Waits for some that have ended. Each is returned again until it is reported as done.

  events @1 (run :Text, from :UInt64) -> (events :List(Text));
  # Some of a run's stored events, from number `from` on. Empty if there are no more.

  report @2 (done :List(UInt64), sentSpans :UInt64, refusedSpans :UInt64, trouble :Text);
  # Tells of one attempt to send. `done` has the tickets of the runs that may leave the queue.
}

struct EndedRun {
  # A run's work from one run.started to the next run.finished.

  ticket @0 :UInt64;
  id @1 :Text;
  firstEvent @2 :UInt64;
  tenant @3 :Text;

  root @4 :Text;           # The run at the top of its tree, and the number of that run.started.
  rootEvent @5 :UInt64;

  parent @6 :Text;         # Empty if no run started it.
  parentCall @7 :Text;     # The id of the tool call that started it, if one did.
  parentEvent @8 :UInt64;  # The parent's reply that made that call, or else its run.started.
}

struct FleetSettings {
  name @0 :Text;
  urls @1 :List(Text);
  maxRuns @2 :UInt32;
  leaseSeconds @3 :Float64;
  # This and `keepSeconds` apply only if the NATS streams do not exist yet.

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
  # Whether the node's record of `run` is in `chat` and has exactly `events` events, the last of
  # them at `time`. With `asLast`, the run must also be the last of its chat.

  adopt @1 (run :Text, follows :Text, request :Api.RunRequest, events :List(Text));
  # Replaces the node's record of `run`, which becomes the last run of its chat.

  start @2 (run :Text, request :Api.RunRequest, sandbox :Text, spec :Api.SandboxSpec,
            resume :Bool, moved :Bool, otherSpec :Bool)
      -> (run :Api.Run, hold :Hold, created :Bool);
  # `moved` says that the named sandbox was last on another node, and `otherSpec` that it was made
  # from another spec.

  has @3 (sandbox :Text) -> (has :Bool);
}

interface Hold {
  # Dropping a Hold interrupts its run.

  confirm @0 (events :UInt64);
  # Says that the fleet has stored that many of the run's events. A tool call waits until all the
  # events before it are confirmed.
}

struct HttpSettings {
  identity @0 :Text;       # PEM of a key and its certificates. Empty without TLS.
  idleSeconds @1 :Float64;
  mostBodyBytes @2 :UInt64;
  portsDomain @3 :Text;
  # The domain of shared ports, with its port if it has one. Empty if tokens are in the URL's path.

  internet @4 :Bool;       # Whether an E2B sandbox has internet access unless it declines that.
  localNames @5 :Bool;  # Whether a browser that connects over loopback is sent to TOKEN.localhost.
}

struct Key {
  secret @0 :Text;
  tenant @1 :Text;         # Empty for an admin.
  node @2 :Api.Node;       # Has the rights of that tenant or admin.
  client @3 :Text;         # Whose key it is. This stays the same when the secret is replaced.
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
  # Reads a piece of the artifact. Fails once the artifact has been removed.
}

interface Webhooks {
  find @0 (actor :Text, trigger :Text) -> (found :Bool, secret :Text, tenant :Text);
  # The secret is empty if the webhook accepts the API keys of the admins and of `tenant` instead.

  deliver @1 (actor :Text, trigger :Text, body :Text, key :Text)
      -> (actor :Api.Actor, letter :Api.Letter, repeated :Bool);
}

interface Lease {
  # A sandbox does not count as idle while a Lease is held.

  watch @0 ();
  # Returns once the share is revoked or has expired.
}

interface Gate {
  # The supervisor makes every decision, so the gateway has no state to lose.

  request @0 (host :Text, port :UInt16, forCaller :Bool) -> (refusal :Text, route :Route);
  # Asks whether a connection is allowed, before the name is looked up. A refusal is one line of
  # ASCII for the agent. With `forCaller`, a service sandbox asks to be judged by the rules of the
  # sandbox that it works for.

  resolve @1 (name :Text) -> (relays :Bool, address :UInt32);
  # Asks how to answer a DNS query. With `relays`, the host's resolvers do. Otherwise `address`
  # stands in for the name, or is zero if the sandbox may not reach it. The sandbox's connections to
  # such an address arrive at the proxy.

  nameOf @2 (address :UInt32) -> (name :Text);
  # Empty if the address stands in for no name.
}

struct Route {
  passage @0 :Passage;

  proxyHost @1 :Text;      # If set, the connection goes through this upstream proxy.
  proxyPort @2 :UInt16;
  proxyAuthorization @3 :Text;

  secrets @4 :List(Secret);
  isToNode @6 :Bool;       # The host is the node's loopback.
  identity @5 :Text;       # With secrets: PEM of a key and a certificate for the host.

  struct Secret {
    placeholder @0 :Text;
    value @1 :Text;
  }
}

interface Passage {
  choose @0 (addresses :List(Text)) -> (refusal :Text, addresses :List(Text));
  # Takes the addresses that the host's name resolved to, and returns those that may be connected
  # to.

  watch @1 ();
  # Returns once the rules no longer allow all of the chosen addresses.

  fail @2 (reason :Text) -> (refusal :Text);
  # Reports that the host could not be reached, or could not be trusted.
}
