# What passes between the supervisor and splox-loop, beyond the public objects of node.capnp.

@0xd9874f3b945dba8e;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("splox::rpc");

using Api = import "node.capnp";

interface Engine {
  # The bootstrap object of splox-loop, served on its file descriptor 3.

  answer @0 (request :Api.RunRequest, run :Api.Run, journal :Journal, id :Text, checkpoints :Bool,
             spawned :Bool) -> (outcome :Outcome);
  # Drives one run. The supervisor writes run.started and run.finished, and the engine the events
  # between. Dropping the call cancels the run. If the history has messages of the run `id`, it
  # goes on from them. The request has its chat and userId filled in.

  complete @1 (provider :Provider, name :Text, endpoint :Bool, model :Text, prompt :Text)
      -> (text :Text, usage :Text);
  # One request without tools or history, for t.llm. `usage` is JSON, as in an event.

  mcpTools @2 (id :Text, server :McpServer) -> (tools :Text);
  # Connects to a server only to list its tools: [{"name", "description", "input_schema"}].
}

struct Outcome {
  # The supervisor counts iterations and usage from the stored assistant messages.

  status @0 :Text;
  text @1 :Text;
  error @2 :Text;
  errorKind @3 :Text;  # The "kind" of the error in run.finished, or empty.
}

interface Journal {
  history @0 () -> (messages :List(Text));
  # The "message" events of the chat so far, oldest first.

  append @1 (events :List(Text));
  # Stores the events together, then shows them. The supervisor adds "run", "seq" and "time".

  show @2 (event :Text) -> stream;
  # Shows an event without storing it.

  provider @3 (name :Text, endpoint :Bool) -> (provider :Provider);
  # The operator's [providers.NAME] or [endpoints.NAME]. Refuses an unknown name or a missing key.

  addAgent @4 (tool :Api.Tool, program :Text, agent :Text);
  # As Run.addTools, for a tool that has that agent answer its argument "prompt" in a child run.

  mcpServer @5 (id :Text) -> (server :McpServer);
  # The operator's [mcp.ID]. Refuses an unknown id or a missing credential.

  checkpoint @6 (step :UInt64);
  # If the run has `checkpoints`: before its first call, and after each round of calls. Make no
  # call until it has returned.

  begin @7 (loop :RunningLoop, tools :List(Text));
  # Before the first hook is asked. `tools` are those that the agent may call.

  collect @8 (wait :Bool) -> (messages :List(Text));
  # The messages for the model about commands that outlasted their calls. With `wait`, it returns
  # none only if no such command is left to wait for.

  keepAnswer @9 (key :Text, answer :Text);
  lastAnswer @10 (key :Text) -> (answer :Text, ageMs :UInt64);
  # A hook's last good answer in this sandbox, which stands in for it when it fails. Empty if none.

  saveFile @11 (path :Text, bytes :Data);
  # Writes a file that the model has generated into the run's sandbox, as `user` and past the hooks.
  # If the sandbox is ephemeral, the file also becomes an artifact of the run.
}

interface RunningLoop {
  # What hooks ask of the loop that waits for them. docs/internals/protocols.md has the JSON.

  ask @0 (request :Text) -> (reply :Text);
}

struct McpServer {
  timeoutSeconds @0 :Float64;  # For one request.

  union {
    http :group {
      url @1 :Text;
      headers @2 :List(Api.Variable);
    }
    stdio :group {
      sandbox @3 :Api.Sandbox;   # An ephemeral one of its own, which ends when this is dropped.
      command @4 :Api.Command;
    }
  }
}

struct Provider {
  api @0 :Text;
  baseUrl @1 :Text;
  apiKey @2 :Text;         # Empty for a server without keys.
  script @3 :Text;         # For the "script" API: the contents of its file.
  scriptPath @4 :Text;
  stallSeconds @5 :Float64;  # How long a response may stay silent.
  maxAttempts @6 :UInt32;
  modelRules @7 :Text;     # The config's [models] as JSON: what each model accepts.
}
