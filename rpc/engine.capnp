# The internal protocol between the supervisor and splox-loop. It adds to the public objects of
# node.capnp.

@0xd9874f3b945dba8e;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("splox::rpc");

using Api = import "node.capnp";

interface Engine {
  # The bootstrap object of splox-loop, served on its file descriptor 3.

  answer @0 (request :Api.RunRequest, run :Api.Run, journal :Journal, id :Text, checkpoints :Bool,
             spawned :Bool) -> (outcome :Outcome);
  # Drives one run. The supervisor writes run.started and run.finished, and the engine writes the
  # events in between. Dropping the call cancels the run. If the history has messages of the run
  # `id`, the run continues from them. The request has its chat and userId filled in.

  complete @1 (provider :Provider, name :Text, endpoint :Bool, model :Text, prompt :Text,
               needsPrice :Bool, spent :UsageSink) -> (text :Text, usage :Text);
  # One request without tools or history, for t.llm. `usage` is JSON, as in an event.
  # `needsPrice` is as in Journal.budget. `spent` is told of the reply and of each discarded attempt.

  mcpTools @2 (id :Text, server :McpServer) -> (tools :Text);
  # Connects to a server only to list its tools: [{"name", "description", "input_schema"}].
}

interface UsageSink {
  add @0 (usage :Text);  # JSON, as in an event.
}

struct Outcome {
  # The supervisor counts iterations and usage from the stored assistant messages.

  status @0 :Text;
  text @1 :Text;
  error @2 :Text;
  errorKind @3 :Text;  # The "kind" of the error in run.finished, or empty.
}

interface Journal {
  history @0 () -> (messages :List(Text), unread :List(Text), attachments :Text);
  # The "message" events of the chat so far, oldest first. `unread` has the message.sent events that
  # earlier runs have left, and `attachments` those of the run's own message, as JSON. By the time
  # this returns, the sandbox has the chat's attached files.

  append @1 (events :List(Text)) -> (hasBudget :Bool);
  # Stores the events together, then shows them. The supervisor adds "run", "seq" and "time".
  # Unless `hasBudget` is set, the next request to a model needs no call of `budget`.

  show @2 (event :Text) -> stream;
  # Shows an event without storing it.

  provider @3 (name :Text, endpoint :Bool) -> (provider :Provider);
  # The operator's [providers.NAME] or [endpoints.NAME]. Refuses an unknown name or a missing key.

  addAgent @4 (tool :Api.Tool, program :Text, agent :Text);
  # Like Run.addTools, for a tool that calls a sub-agent: `agent` answers the tool's argument
  # "prompt" in a child run.

  mcpServer @5 (id :Text) -> (server :McpServer);
  # The operator's [mcp.ID]. Refuses an unknown id or a missing credential.

  checkpoint @6 (step :UInt64);
  # If the run has `checkpoints`, call this before its first tool call and after each round of tool
  # calls. Make no tool call until it has returned.

  begin @7 (loop :RunningLoop, tools :List(Text)) -> (sandbox :Text);
  # Call this before the first hook is asked. `tools` are the tools that the agent may call.
  # `sandbox` is the system prompt's section on the sandbox, or empty if no tool works there.

  collect @8 (wait :Bool, last :Bool) -> (messages :List(Text), sent :List(Text));
  # Returns the messages for the model about commands that kept running after their calls returned.
  # With `wait`, the list is empty only if no such command is left to wait for.
  #
  # `sent` has the new message.sent events, and one of those ends the wait. The loop stores a
  # message.taken for each. `last` says that the run means to end if both lists are empty. Run.send
  # then waits until it has ended, or has opened another round. With `last` and without `wait`,
  # `messages` is empty.

  keepAnswer @9 (key :Text, answer :Text);
  lastAnswer @10 (key :Text) -> (answer :Text, ageMs :UInt64);
  # These store and read a hook's last good answer in this sandbox, which is used when the hook
  # fails. `answer` is empty if none is stored.

  saveFile @11 (path :Text, bytes :Data, scratch :Bool);
  # Writes a file that the model has generated into the run's sandbox, as `user` and without asking
  # the hooks. If the sandbox is ephemeral, the file also becomes an artifact of the run, unless it
  # is `scratch`: a file that is only for the model to read.

  awaitReload @12 (mcpServer :Text);
  # Returns once the config has been reloaded. With `mcpServer`, it waits for a reload that changes
  # or withdraws that server, or one of its secrets.

  budget @13 () -> (whySpent :Text, needsPrice :Bool);
  # Call this before a request to a model, and make none if `whySpent` names a budget that is used
  # up. With `needsPrice`, a budget in money applies, so the model's price must be known.
}

interface RunningLoop {
  # Takes the requests that a hook makes to the agent loop while the loop waits for that hook.
  # docs/internals/protocols.md has the JSON.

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
      sandbox @3 :Api.Sandbox;
      # The server's own ephemeral sandbox, which ends when this reference is dropped.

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
