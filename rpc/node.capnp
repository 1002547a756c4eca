# The node's API. This file is its reference.
#
# Connect to node.sock in the state directory, or over mutual TLS to the config's [rpc] listen, with
# Cap'n Proto's two-party protocol; the bootstrap object is a Node. Holding an object is the
# permission to use it, and dropping an object or a call ends the work behind it. A refusal is an
# exception whose description is written for a person. Its type is `overloaded` if the call may
# succeed later or on another node. A command or tool that ran and failed is a result.
#
# A client is an admin or a tenant. A tenant sees only its own sandboxes, runs, chats, artifacts and
# events, under the names that it chose. An admin knows them as NAME@TENANT.
#
# Tool arguments, tool results, agent specs and events are JSON text, so large integers stay exact.

@0xd4f2dc62267b4126;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("splox::rpc");

interface Node {
  status @0 () -> (status :NodeStatus);

  shutdown @1 (stopSandboxes :Bool);
  # Ends runs and ephemeral sandboxes, answers, and exits. Named sandboxes keep running for the next
  # supervisor to adopt, unless `stopSandboxes` is set. For admins.

  createSandbox @2 (name :Text, spec :SandboxSpec, unpooled :Bool, ifAbsent :Bool)
      -> (sandbox :Sandbox, existed :Bool);
  # Creates and starts a sandbox. A name is 1 to 63 letters, digits, ".", "_" and "-", and starts
  # with a letter or digit. With an empty name the sandbox is ephemeral: it writes to memory and
  # ends when the last reference to it, or to one of its processes or runs, is dropped. `unpooled`
  # builds a new sandbox even if the node has one ready in its warm pool.
  #
  # `ifAbsent` makes the call safe to repeat. If a sandbox of that name and spec exists, the call
  # waits until it has been made and returns it, whatever its state. If the existing sandbox has
  # another spec, the call is refused. With `ifAbsent` and an empty name, the name is the value of
  # `keep` in the harness's sandbox.toml, if that is set.

  getSandbox @3 (name :Text) -> (sandbox :Sandbox);

  listSandboxes @4 (labels :List(Label), withUsage :Bool) -> (sandboxes :List(SandboxInfo));
  # Named and ephemeral sandboxes that have all these labels, oldest first. The warm pool is not
  # listed.

  listArtifacts @5 (run :Text) -> (artifacts :List(ArtifactInfo));
  # The files that compute_download has handed over, oldest first: all, or those of one run.

  readArtifact @6 (id :Text, offset :UInt64) -> (info :ArtifactInfo, bytes :Data);
  # Returns up to 1 MiB from `offset`. At the end of the file, `bytes` is empty.

  removeArtifact @7 (id :Text);

  listRuns @8 (sandbox :Text, chat :Text, limit :UInt32 = 50, withActive :Bool)
      -> (runs :List(RunInfo));
  # The latest agent runs, newest first, and the standing runs (see Sandbox.standingRun) that wait
  # for an approval. An empty sandbox or chat matches all. `withActive` adds older runs beyond the
  # limit: those that wait for an approval, and those in progress that no parent waits for.

  getRun @9 (id :Text) -> (run :Run);
  # If the run has ended, only its methods inspect, follow and cancel work.

  resumeRun @10 (id :Text, timeoutSeconds :Float64, maxIterations :UInt32)
      -> (run :Run, from :UInt64);
  # Continues an interrupted, cancelled, failed, timed out or rewound run under the same id, in the
  # same sandbox. A call without a stored result is reported to the model as interrupted, and not
  # run again. `from` is the number of the run.started event that this adds.
  #
  # A limit that is not zero replaces the one in the run's request. The time counts from now, and
  # the iterations from the run's start. With `maxIterations`, a run that has the status
  # max_iterations can be resumed too.

  drain @11 (wait :Bool = true);
  # Refuses new sandboxes, starts and agent runs until `undrain` or a restart. Work in progress, and
  # calls to the sandboxes that exist, go on. With `wait`, it returns once no agent run and no
  # ephemeral sandbox is left. For admins.

  undrain @12 ();

  events @13 (query :LogQuery, sink :EventSink);
  # What happens to sandboxes, runs and the node. Each event has "seq", "time" and "type":
  #
  #   sandbox.created, sandbox.started, sandbox.paused, sandbox.resumed, sandbox.removed,
  #   sandbox.updated, sandbox.disk_errors, sandbox.disk_repaired
  #                   "sandbox", "id", "labels"
  #   sandbox.stopped The same, and "reason": asked, idle, died or restore.
  #   sandbox.restored  The same, and "reason". sandbox.paused has the reason `store` if the node
  #                   did it for lack of room, and `idle` if the sandbox sleeps.
  #   run.started     "sandbox", "run"
  #   run.finished    The same, and "status".
  #   actor.failed    "sandbox", "actor", "reason"
  #   node.started, node.draining, node.undrained, node.reloaded

  audit @14 (query :LogQuery, sink :EventSink);
  # Sends the audit log: who asked for what, and why anything was refused. For admins. See
  # docs/guides/connect-remotely.md.

  listImages @15 () -> (images :List(ImageInfo));
  # Lists the image `host` first, and then the others by name. A tenant sees only the images that it
  # is granted or has built.

  importImage @16 (name :Text, source :Text, tag :Text) -> (job :ImageJob, archive :ByteSink);
  # `archive` takes a tar archive, plain or compressed, of a root file system, an OCI layout or what
  # `docker save` wrote. `tag` chooses among several images, and `source` is only a note. A name is
  # 1 to 255 letters, digits and "._-:/@", and starts with a letter or digit. For admins.

  removeImage @17 (name :Text) -> (freedBytes :UInt64);
  # Refuses to remove an image that a sandbox uses, whether or not the sandbox is running. A tenant
  # can remove only the images that it has built.

  pruneImages @18 (all :Bool) -> (removed :List(ImageInfo), freedBytes :UInt64);
  # Removes the images that no sandbox uses and that were replaced. With `all`, it removes every
  # image that no sandbox uses. For admins.

  importSandbox @19 (name :Text, spec :SandboxSpec, trust :Bool)
      -> (job :SandboxImport, archive :ByteSink);
  # Makes and starts a sandbox from what Sandbox.exportTo wrote. Fields that `spec` sets override
  # the archive's spec. The archive's mounts, git remote, secrets, network and debugging are left
  # out unless `trust` is set. Only an admin's import can bring an image that the node lacks.

  diffRun @20 (id :Text, step :Int64 = -1, query :DiffQuery, sink :ChangeSink);
  # Sends the file changes that the tool calls of one step made, or with -1 those of the whole run
  # so far. Step N is the model's Nth reply and its calls.

  rewindRun @21 (id :Text, step :UInt64, fork :Text) -> (rewound :Rewound);
  # Takes the disk and the chat back to the end of `step`. Step 0 is before the first call. No
  # stored run changes: the chat continues from a new run, which has the steps up to `step` and the
  # status `rewound`. With `fork`, the new run gets a new chat, and a new sandbox named `fork`.

  undoRewind @22 (id :Text) -> (rewound :Rewound);
  # Undoes a rewind without `fork`. `id` is the run that the rewind made. The disk and the chat go
  # back to how they were just before that rewind.

  putActor @23 (name :Text, spec :ActorSpec) -> (actor :Actor, existed :Bool);
  # Makes an actor and its sandbox, "actor-NAME". An existing actor uses the new spec from its next
  # message on, and keeps its sandbox, its chat and its mail unchanged. `existed` is also false if
  # an existing actor needed a new sandbox. A name follows the rules for a sandbox's name, and has
  # at most 57 characters.

  getActor @24 (name :Text) -> (actor :Actor);
  listActors @25 () -> (actors :List(ActorInfo));

  send @26 (message :Text, key :Text) -> (actor :Actor, letter :Letter, repeated :Bool);
  # Like Actor.send, to the actor that the message names at its start: "@NAME ...".

  fleet @27 () -> (fleet :Fleet);
  # Returns the fleet that this node has joined through the config's [fleet]. For admins.

  backup @28 (archive :ByteSink);
  # Sends the node's records, disks, checkpoints, images and artifacts, and then calls `end`. The
  # node keeps working meanwhile. `splox-node restore` reads the result. For admins.

  reload @29 () -> (configFile :Text, added :List(Text), changed :List(Text), removed :List(Text),
                   needRestart :List(Text));
  # Reads the config file again, and applies it while runs and sandboxes go on. If the file is bad,
  # the call fails and nothing changes. The lists name keys and tables, such as "providers.local".
  # Those in `needRestart` keep their earlier values. `configFile` is empty if there is no file. For
  # admins.

  undoTurn @30 (id :Text) -> (rewound :Rewound);
  # Takes the chat of the run `id` back to before its last message from a run's request, and the disk
  # with it. If that turn has no checkpoint in the chat's current sandbox, only the chat goes back,
  # and `checkpoint` is empty. undoRewind takes this back.

  usage @31 (since :Int64, by :Text = "model")
      -> (groups :List(UsageGroup), total :ModelUsage, budgets :List(TenantBudget));
  # What this node has spent on models since that time, also in runs that have been deleted. `by` is
  # model, agent, sandbox or tenant. `groups` has the 5,000 dearest, and `total` covers all.

  usageCounters @32 () -> (groups :List(UsageGroup));
  # What has been spent since the supervisor started, by tenant, provider and model.

  inspectImage @33 (name :Text) -> (image :ImageInfo);
  # Wherever an image is named, ":latest" and "docker.io/library/" are implied, and the first 12 or
  # more digits of its id will do.

  knownLayers @34 (digests :List(Text)) -> (count :UInt32);
  # Takes the `diff_ids` of an OCI config, and says how many of the first ones the node has. The
  # archive for importImage may have empty files in place of those layers. For admins.

  buildImage @35 (name :Text, spec :SandboxSpec) -> (build :ImageBuild);
  # `spec` has the network and the limits of the build's sandboxes. A tenant needs `builds` in the
  # config, and its image is NAME@TENANT to an admin.

  createVolume @36 (name :Text, bytes :UInt64) -> (volume :VolumeInfo);
  # A name follows the rules for a sandbox's name. Zero bytes means the default size of a disk.

  listVolumes @37 () -> (volumes :List(VolumeInfo));

  removeVolume @38 (name :Text);
  # Refuses to remove a volume that is in a sandbox's spec.
}

struct VolumeInfo {
  # A disk that outlives sandboxes, and that several of one tenant can have at once.

  name @0 :Text;
  bytes @1 :UInt64;        # Its size.
  createdAt @2 :Int64;
  sandboxes @3 :List(Text);
}

interface ImageBuild {
  # Makes an image step by step. A *tree* is an id for the files after a step, and is valid in this
  # build. The client describes each step in a `key` of its own choice. The node remembers the steps
  # of every image that it keeps, for the same tenant. A build that is dropped leaves nothing.

  begin @0 (image :Text) -> (tree :Text, config :Text);
  # `image` may be "scratch". `config` is as in ImageInfo.

  find @1 (tree :Text, key :Text) -> (tree :Text);
  # The result of that step in an earlier build. Empty if there is none.

  open @2 (tree :Text, caches :List(Mount)) -> (step :BuildStep, sandbox :Sandbox);
  # Starts a sandbox on the tree. Its commands run as root by default, and get no variables but the
  # proxy's. The source of each cache is any text, which stands for a volume that the node makes.
  # The call waits while another build has one of those volumes.

  upload @3 () -> (step :BuildStep, archive :ByteSink);
  # Makes a tree of a tar archive, as a source for `place`.

  place @4 (tree :Text, key :Text, placement :Placement) -> (tree :Text);

  finish @5 (tree :Text, config :Text, source :Text) -> (job :ImageJob);
}

interface BuildStep {
  keep @0 (key :Text) -> (tree :Text);
  # Ends the step. With an empty `key`, no later build finds it.
}

struct Placement {
  # As COPY, ADD and WORKDIR in a Dockerfile.

  from @0 :Text;           # A tree. If it is empty, only the directory `destination` is made.
  sources @1 :List(Data);  # Paths in that tree, with * ? and [].
  destination @2 :Data;    # Absolute. It is a directory if it ends in "/", or if it is one already.
  owner @3 :Text;          # USER[:GROUP]. Without it, files keep their owners.
  mode @4 :Int32 = -1;
  extracts @5 :Bool;       # A source that is a tar archive is unpacked.
}

interface Fleet {
  # A group of nodes that share a queue of runs. A run has the rights of the tenant "fleet" on the
  # node that takes it. A Run from this interface supports follow, inspect, cancel, decide and
  # send, on any node. Dropping it does not end the run. A message and its attachments have at most
  # 512 KiB.

  submit @0 (request :RunRequest, sandbox :Text, spec :SandboxSpec, key :Text)
      -> (run :Run, id :Text, repeated :Bool);
  # Returns once the run is in the queue. If `sandbox` names one that the fleet lacks, it is made
  # from `spec`. If a run was already submitted with the same `key`, that run is returned.

  getRun @1 (id :Text) -> (run :Run);

  resumeRun @2 (id :Text, timeoutSeconds :Float64, maxIterations :UInt32)
      -> (run :Run, from :UInt64);
  # Like Node.resumeRun, but queues the run again. If its node is gone, another takes it.

  status @3 () -> (nodes :List(FleetNode), queues :List(FleetQueue), syncsAlways :Bool);
  # `syncsAlways` is set if every NATS server has reported `sync_interval: always`.

  drain @4 (node :Text, cancel :Bool) -> (moved :List(Move));
  # Stops a node, by default this one, from taking more runs. Returns once the node has no runs
  # left, and has tried to move each of the fleet's named sandboxes to another node.

  struct FleetNode {
    name @0 :Text;
    runs @1 :UInt32;
    maxRuns @2 :UInt32;
    draining @3 :Bool;
    refusal @4 :Text;      # As in Capacity.
    images @5 :List(Text);
  }

  struct FleetQueue {
    image @0 :Text;
    runs @1 :UInt64;       # Runs that wait or are in progress.
  }

  struct Move {
    sandbox @0 :Text;
    to @1 :Text;           # Empty if the sandbox was not moved.
    error @2 :Text;
  }
}

interface Actor {
  # An agent with a name, a sandbox, a chat and a mailbox. It answers one message at a time, in
  # order. A message in the mailbox is called a letter.

  inspect @0 () -> (info :ActorInfo);

  send @1 (message :Text, key :Text) -> (letter :Letter, repeated :Bool);
  # Returns once the message is on disk. If the actor has already had a message with the same `key`,
  # that letter is returned.

  mail @2 (limit :UInt32 = 50) -> (letters :List(Letter));
  # The latest letters, newest first.

  awaitRun @3 (letter :UInt64) -> (run :Run);
  # Returns once the letter's run has begun. Fails if the actor stops first.

  awaitAnswer @4 (letter :UInt64) -> (letter :Letter);
  # Returns once the letter is no longer waiting or running, which includes any restarts of its run.
  # Fails if the actor stops first.

  stop @5 ();
  # The actor takes no further message from its mailbox, which still accepts new ones. Its schedules
  # do not fire.

  start @6 ();
  # Starts an actor that is stopped or has failed.

  remove @7 ();
  # Removes the actor with its mailbox and its sandbox. Its runs stay.

  withdraw @8 (letter :UInt64);
  # Cancels a letter that waits or runs.
}

struct ActorSpec {
  program @0 :Text;        # `program`, `agent` and `overrides` are as in a RunRequest.
  agent @1 :Text;
  overrides @2 :Text;
  sandbox @3 :SandboxSpec; # Must have a harness.
  displayName @4 :Text;

  restartOnError @5 :Bool = true;
  maxRestarts @6 :UInt32 = 5;
  # A run that fails is resumed up to this many times, with growing delays. After that, or without
  # `restartOnError`, the letter has failed, and the actor stays failed until it is started.

  triggers @7 :List(Trigger);  # At most 64.
}

struct Trigger {
  name @0 :Text;           # Follows the rules for a sandbox's name.
  message @1 :Text;        # For a webhook, the request's body is appended.

  union {
    schedule :group {
      cron @2 :Text;       # Five fields, six with seconds first, or a word such as @daily.
      timeZone @3 :Text;   # Such as Europe/Lisbon. Default: UTC.
      next @4 :Int64;      # Set by the node.
    }
    webhook :group {
      secret @5 :Text;
      # A key of the config's [secrets]. If it is empty, the webhook accepts the gateway's API keys.

      url @6 :Text;        # Set by the node.
    }
  }
}

struct ActorInfo {
  name @0 :Text;
  spec @1 :ActorSpec;      # With the sandbox's spec as it is now.
  state @2 :Text;          # idle, busy, restarting, stopped or failed.
  error @3 :Text;          # Why the actor failed, is restarting, or cannot begin its next run.
  sandbox @4 :Text;
  chat @5 :Text;
  unanswered @6 :UInt32;   # Letters that wait or run.
}

struct Letter {
  id @0 :UInt64;
  key @1 :Text;
  source @2 :Text;         # The client that sent it, "schedule:NAME" or "webhook:NAME".
  message @3 :Text;        # Only the start of the message.
  receivedAt @4 :Int64;
  status @5 :Text;         # waiting, running, or the status in its run's run.finished.
  run @6 :Text;
  restarts @7 :UInt32;
  answer @8 :Text;         # The run's last text, or else why it failed. Only from awaitAnswer.
}

struct Rewound {
  run @0 :RunInfo;
  step @1 :UInt64;
  checkpoint @2 :Text;
  # The label of the checkpoint that holds the disk from before the rewind. Empty for a fork.
}

interface SandboxImport {
  wait @0 () -> (sandbox :Sandbox, warnings :List(Text));
  # Fails as soon as the import does. An import whose `archive` is dropped early leaves nothing
  # behind.
}

struct CheckpointInfo {
  label @0 :Text;
  automatic @1 :Bool;      # The node made it, and the config's [checkpoints] says how long it stays.
  reason @2 :Text;         # Why the node made it.
  createdAt @3 :Int64;
  bytes @4 :UInt64;
  # The bytes that it shares with neither the disk nor a later checkpoint. Only set in a list.
}

struct DiffQuery {
  path @0 :Data;
  # If set, only this path and what is below it. It is resolved like `cwd` of a Command.

  patches @1 :Bool;
}

interface ChangeSink {
  take @0 (changes :List(Change));
}

struct Change {
  # A change of timestamps alone is not reported. A directory is listed only if it is empty or has
  # itself changed.

  path @0 :Data;
  kind @1 :Kind;
  note @2 :Text;           # What a patch cannot say: "mode 644 → 755", "link to x", "binary".
  patch @3 :Data;          # A unified diff, for text of up to 1 MiB, and up to 32 MiB in all.

  enum Kind {
    added @0;
    modified @1;
    deleted @2;
  }
}

struct ImageInfo {
  name @0 :Text;
  id @1 :Text;             # The same for the same content. Empty for `host`.
  replaced @2 :Bool;       # A newer image took its name while sandboxes still used this one.
  bytes @3 :UInt64;        # The size of its layers, which other images may share.
  layers @4 :UInt32;
  createdAt @5 :Int64;
  source @6 :Text;
  sandboxes @7 :List(Text);

  config @8 :Text;
  # The object "config" of its OCI config, as JSON. Empty for an image without one, whose sandboxes
  # run as `user`. Not set in a list.
}

interface ImageJob {
  # An image that is being made. Dropping the job before `keep` leaves nothing behind.

  wait @0 ();
  # Returns once everything is unpacked and checked. Fails as soon as either step fails.

  keep @1 () -> (image :ImageInfo, warnings :List(Text));
  # Waits as `wait` does, writes the image to disk, and names it. Sandboxes that use an earlier
  # image of that name keep the earlier one.

  progress @2 () -> (step :Text, bytes :UInt64, totalBytes :UInt64);
  # `totalBytes` is zero if the node does not know the total.
}

struct LogQuery {
  from @0 :Int64;
  # The least "seq" to send. Numbers rise, have gaps, and last across restarts. -N asks for the last
  # N entries that match.

  wait @1 :Bool = true;    # Keeps sending new entries, and never returns.
  sandbox @2 :Text;        # If set, only the entries about this sandbox.
}

struct ArtifactInfo {
  # An artifact outlives its run and its sandbox.

  id @0 :Text;
  run @1 :Text;
  sandbox @2 :Text;
  name @3 :Text;           # The last part of the file's path, which the agent chose.
  bytes @4 :UInt64;
  createdAt @5 :Int64;
}

struct NodeStatus {
  name @0 :Text;
  version @1 :Text;
  pid @2 :Int32;
  stateDir @3 :Text;
  configFile @4 :Text;     # Empty if the node runs on defaults.
  startedAt @5 :Int64;     # Like every time here, in milliseconds since 1970.
  cgroupVersion @6 :UInt8;
  sandboxes @7 :UInt32;    # Named and ephemeral, in any state.
  running @8 :UInt32;      # How many of `sandboxes` are running.
  pooled @9 :UInt32;       # Ready in the warm pool.
  runs @10 :UInt32;        # Agent runs in progress.
  endingSandboxes @11 :UInt32;  # Already gone for their users, and still being cleaned up.
  capacity @12 :Capacity;
  client @13 :Text;        # Who the caller is to the node.
  tenant @14 :Bool;
  # Whether the caller is a tenant. If so, the counts cover only what it owns, and the pid and the
  # paths are empty.

  nextEvent @15 :UInt64;
  # Pass this as `from` to Node.events to miss nothing that happens after this answer.

  rpcAddress @16 :Text;    # Where it listens for TLS, as HOST:PORT. Empty if it does not.
  shortfalls @17 :List(Shortfall);
  gatewayUrl @18 :Text;    # Where it serves HTTP. Empty if it does not.
  spares @19 :UInt32;
  # Pre-built sandboxes with a harness that is in demand. `pooled` does not count them.

  longestTurnMicroseconds @20 :UInt64;
  recentTurnMicroseconds @21 :UInt64;
  # The longest that the node's event loop has been busy at a stretch, while every call had to wait:
  # since the node began to serve, and in the last one to two minutes. Zero for a tenant.

  traces @22 :TraceStatus;  # Null for a tenant, and without [traces] in the config.
}

struct TraceStatus {
  endpoint @0 :Text;
  waitingRuns @1 :UInt32;   # Runs that have ended and are not sent yet. It counts up to 1,000.
  sentSpans @2 :UInt64;     # This and the next count from the supervisor's start.
  refusedSpans @3 :UInt64;  # The collector has refused them for good.
  trouble @4 :Text;         # Why the last attempt to send failed. Empty if it did not.
}

struct Capacity {
  # The current use and the limits of the node, or of the calling tenant. A maximum of zero means no
  # limit. Stopped sandboxes do not count.

  sandboxes @0 :UInt32;
  maxSandboxes @1 :UInt32;
  memoryBytes @2 :UInt64;  # The sum of their memory limits.
  maxMemoryBytes @3 :UInt64;
  runs @4 :UInt32;
  maxRuns @5 :UInt32;
  freeBytes @6 :UInt64;
  # Free space in the node's store. Below `reserveBytes` the node refuses new work.

  reserveBytes @7 :UInt64;
  draining @8 :Bool;
  refusal @9 :Text;
  # Why a new sandbox of the default spec would be refused. Empty if it would not be.

  diskBytes @10 :UInt64;   # The sum of the named sandboxes' disks, stopped ones included.
  maxDiskBytes @11 :UInt64;
}

struct Shortfall {
  # Something that this node cannot do on this host, for example because it runs without root.

  lacks @0 :Text;
  cause @1 :Text;
  fix @2 :Text;
}

struct SandboxSpec {
  # A zero or empty field takes the node's default.

  image @0 :Text;
  harness @1 :Mount;       # Its target is always ~/harness.
  mounts @2 :List(Mount);
  memoryBytes @3 :UInt64;
  cpus @4 :Float64;
  pids @5 :UInt32;
  diskBytes @6 :UInt64;
  env @7 :List(Variable);  # For every command and tool host.
  debugging @8 :Bool;      # Allows ptrace on a node whose config has `ptrace_needs_debugging`.
  harnessGit @9 :GitSource;
  # In place of `harness`: the sandbox gets its own writable checkout at ~/harness.

  secrets @10 :List(Text); # Keys of the config's [secrets.KEY], which become variables.
  labels @11 :List(Label); # At most 64.

  idleSeconds @12 :Float64;
  # After this long without a call, a run or busy processes, a named sandbox sleeps until its next
  # call, and an ephemeral one is removed. A sandbox that has processes sleeps frozen.

  ownHarness @13 :Bool;
  # In place of `harness`: ~/harness is the sandbox's own directory, which the client makes with
  # copyIn.

  network @14 :Network;

  allow @15 :List(Text);
  # At most 1024 of NAME, *.NAME, *, ADDRESS or ADDRESS/BITS, each with an optional :PORT.

  imageId @16 :Text;       # Set by the node.

  memoryScope @17 :Text;
  # A name that follows the rules for a sandbox's name. A tenant's sandboxes with the same scope
  # share what the memory package finds: their chats and notes.

  defaults @18 :Text;
  # The text of the harness's sandbox.toml, which fills in what this spec leaves out. For
  # `harnessGit` the node reads that file itself. The node does not store this text.

  copyOf @19 :Text;
  # With `ownHarness`: what the harness is a copy of, such as a directory's path. A tenant's
  # sandboxes with the same harness share their hooks' t.store.

  user @20 :Text;          # NAME or UID, with an optional :GROUP. Default: the image's.
  workdir @21 :Text;       # Absolute, or starting with "~". Default: the image's.
  login @22 :Login;        # Set by the node. Null for `user` in /home/user.
  nested @23 :Bool;        # Allows user namespaces, mounts in them, and FUSE.
  volumes @24 :List(Mount);     # The source of each is a volume's name.
  services @25 :List(Service);  # They start whenever the sandbox does, and again if they end.
}

struct Login {
  # Who a sandbox's commands and file tools act as, and where their paths start.

  name @0 :Text;
  uid @1 :UInt32;
  gid @2 :UInt32;
  groups @3 :List(UInt32);
  home @4 :Text;
  workdir @5 :Text;
}

struct Service {
  name @0 :Text;           # Follows the rules for a sandbox's name.
  command @1 :Text;        # For the shell.
  cwd @2 :Text;            # `cwd`, `env` and `user` are as in a Command.
  env @3 :List(Variable);
  user @4 :Text;
}

enum Network {
  implied @0;              # `allow` if there are rules, and otherwise `none`.
  none @1;
  allow @2;                # Only through the node's proxy, and only what the rules name.
  routed @3;               # Every public IPv4 address, and the others that the rules name.
}

struct Label {
  key @0 :Text;            # 1 to 253 letters, digits, ".", "_", "-" and "/".
  value @1 :Text;          # At most 1024 bytes.
}

struct GitSource {
  url @0 :Text;            # http or https without credentials, or an absolute path on the node's host.
  ref @1 :Text;            # A branch, tag or commit. If empty, the remote's default branch.
}

struct Mount {
  # A live view of a host directory or file. Its owner appears as the sandbox's login.

  source @0 :Text;         # Absolute, on the node's host.
  target @1 :Text;         # In the sandbox: absolute, or starting with "~/".
  writable @2 :Bool;
}

struct Variable {
  name @0 :Text;
  value @1 :Data;
}

struct SandboxInfo {
  name @0 :Text;           # An ephemeral sandbox has a generated one, starting with "_".
  id @1 :Text;
  ephemeral @2 :Bool;
  state @3 :State;
  spec @4 :SandboxSpec;    # With the defaults filled in. Zero `cpus` means no limit.
  createdAt @5 :Int64;
  pid @6 :Int32;
  # Pid 1 as the host sees it. `pid`, `firstHostId` and `usage` are zero if the sandbox is stopped.
  # `pid` and `firstHostId` are always zero for a tenant.

  firstHostId @7 :UInt32;  # The host uid and gid of the sandbox's root.
  usage @8 :Usage;         # Filled by Sandbox.inspect, and in a list `withUsage`.
  asleep @9 :Bool;         # It is stopped or paused, and its next call wakes it.
  hostChanged @10 :Bool;   # It shows the host's /usr, whose packages have changed since it started.
  address @11 :Text;       # The sandbox's IP address, while it runs with a routed network.
  waitsForSpace @12 :Bool; # It is paused, since it wrote while the node's store was nearly full.
  note @13 :Text;          # From Sandbox.setNote.
  diskErrors @14 :Bool;    # Its disk has had errors and takes no writes. Its next start repairs it.

  enum State {
    starting @0;
    running @1;
    stopping @2;
    stopped @3;
    paused @4;
  }

  struct Usage {
    memoryBytes @0 :UInt64;
    cpuMicroseconds @1 :UInt64;
    processes @2 :UInt32;
  }
}

interface Sandbox {
  inspect @0 () -> (info :SandboxInfo);

  start @1 ();
  # Does nothing if it is running or paused.

  stop @2 ();
  # Sends SIGTERM to every process, kills what is left after two seconds, and returns once the disk
  # is written out. Does nothing if it is stopped.

  remove @3 ();
  # Ends the sandbox and deletes its disk.

  exec @4 (command :Command, stdout :ByteSink, stderr :ByteSink)
      -> (process :Process, stdin :ByteSink);
  # Runs a program directly, without a shell or a hook, and passes its bytes unchanged. A sink that
  # is slow to answer slows the program, and a sink that fails ends it. `stdin` is usable if the
  # command asks for it.

  standingRun @5 (name :Text) -> (run :Run);
  # Returns a standing run, which serves the tool calls of a caller that has its own agent loop. The
  # run is made on first use and lasts, with its tool host, until it is cancelled or the sandbox
  # stops. The empty name is the sandbox's own standing run.

  startRun @6 (request :RunRequest) -> (run :Run);
  # Has an agent of the harness answer a message. In a named sandbox the run goes on if the caller
  # leaves; in an ephemeral one it ends with the sandbox.

  copyIn @7 (path :Data, name :Data, user :Text) -> (process :Process, tree :ByteSink);
  # Writes the file or tree that is sent to `tree` at `path`. If `path` is a directory, the copy
  # goes into it under `name`; if `name` is empty, the sent directory's entries go directly into
  # `path`. `path` and `user` are like `cwd` and `user` of a Command. Process.wait fails if the copy
  # does. Each file appears whole or not at all.
  #
  # A tree is records. Each has a little-endian header of kind :UInt32, mode :UInt32, the time of
  # modification in seconds :Int64 and nanoseconds :UInt32, nameBytes :UInt32 and size :UInt64, and
  # then its name. The stream is `begin` and one entry, both without a name.
  #
  #   1 begin       `size` estimates the bytes of all files.
  #   2 file        `size` bytes follow.
  #   3 link        Its target follows, in `size` bytes.
  #   4 directory   Its entries follow, and then `leave`. At most 256 deep.
  #   5 leave
  #   6 skipped     A device, socket or FIFO.

  copyOut @8 (path :Data, user :Text, tree :ByteSink) -> (process :Process);
  # Sends what is at `path`, in the format of copyIn. The sandbox writes the stream, so trust
  # nothing in it. A named sandbox that is paused, is stopped or cannot wake is read from a copy of
  # its disk, which lacks its host mounts.

  pause @9 ();
  # Freezes every process of a named sandbox, which keeps its memory. Calls and agent runs in
  # progress wait, and the pause does not count towards their time limits. New calls are refused.

  resume @10 ();

  commit @11 (image :Text) -> (job :ImageJob);
  # Makes an image of the sandbox's files, without /tmp, ~/harness and the mounts. The sandbox's
  # processes are frozen while the files are copied. For admins.

  changeNetwork @12 (network :Network, allow :List(Text), revoke :List(Text));
  # Takes effect at once, and ends connections that are no longer allowed. `implied` keeps the kind
  # of network, except that `none` becomes `allow` if rules are added. `none` revokes every rule.

  # The methods below are for named sandboxes, in any state. A checkpoint holds the whole disk, but
  # no process and no mount. The processes are paused for the moment in which a disk is copied.

  checkpoint @13 (label :Text) -> (checkpoint :CheckpointInfo);
  # A label is like a sandbox's name, and does not start with "auto-".

  listCheckpoints @14 () -> (checkpoints :List(CheckpointInfo));
  # Oldest first.

  removeCheckpoint @15 (label :Text);

  restore @16 (label :Text) -> (undo :CheckpointInfo);
  # Stops the sandbox, saves its disk as the checkpoint `undo`, and gives it a copy of the
  # checkpoint `label`. If the sandbox had processes, it is started again.

  diff @17 (from :Text, to :Text, query :DiffQuery, sink :ChangeSink);
  # Sends the changes between two checkpoints. An empty `to` means the current disk.

  fork @18 (name :Text, at :Text, change :SpecChange) -> (sandbox :Sandbox);
  # Starts a new sandbox of the same tenant, on a copy of the disk or of a checkpoint. It has this
  # sandbox's spec, with the change.

  exportTo @19 (archive :ByteSink, noCheckpoints :Bool);
  # Sends the sandbox's files, spec, image, chats, checkpoints and artifacts, and then calls `end`.

  setNote @20 (note :Text);
  # Stores up to 1 MiB with the sandbox, for the client's own use. Forks and exports leave the note
  # out.

  sharePort @21 (port :UInt16) -> (share :Share);
  # Returns a URL that reaches `port` on the sandbox's loopback over HTTP, whatever network the
  # sandbox has. A port keeps the same URL until it is revoked or the sandbox is removed. The node
  # needs a [gateway].

  revokePort @22 (port :UInt16);
  # Also ends the port's previews, and the connections that are open.

  listShares @23 () -> (shares :List(Share));
  # Includes the previews that agents have made and that have not expired.

  useFile @24 (request :FileRequest, output :ByteSink) -> (process :Process, input :ByteSink);
  # Does one file operation. It needs no program in the image, and asks no hook. `output` gets lines
  # of JSON. The first is {"errno", "message"} after a refusal, and otherwise the path's entry:
  # {"path", "type" (file, directory or link), "size", "mode", "owner", "group", "modified_ms",
  # "target", "metadata"}.

  update @25 (change :SpecChange) -> (pending :List(Text));
  # Changes the spec of a named sandbox. Limits and the network follow at once, and variables and
  # secrets with the next command. `pending` names the fields that wait for the next start. To grow
  # its disk, a sandbox in which nothing runs is started again at once.
}

struct SpecChange {
  # The image, the user and the harness cannot change, and a disk cannot shrink.

  spec @0 :SandboxSpec;
  # What it sets is replaced. Rules, variables, secrets and labels are added. So are mounts and
  # volumes, each in place of any with the same target.

  unmount @1 :List(Text);  # The targets of mounts and volumes to take away.
  unset @2 :List(Text);    # The names of variables, secrets and labels to take away.
}

struct Share {
  port @0 :UInt16;
  url @1 :Text;
  token @2 :Text;          # The part of the URL that cannot be guessed.
  expiresAt @3 :Int64;
  # For a share from compute_preview, in milliseconds since 1970. Otherwise zero.
}

struct FileRequest {
  kind @0 :Kind;
  path @1 :Text;           # `path` and `user` are like `cwd` and `user` of a Command.
  user @2 :Text;
  destination @3 :Text;
  depth @4 :UInt32;
  metadata @5 :List(Label);

  enum Kind {
    examine @0;
    list @1;               # The entries follow, down to `depth`.
    makeDirectory @2;      # Makes missing parents too, as `move` and `write` do.
    move @3;               # To `destination`.
    remove @4;             # Removes everything below the path too. The first line is {}.
    read @5;               # The file's bytes follow.
    write @6;  # Writes `input`, once its `end` is called. `metadata` replaces the file's metadata.
    watch @7;              # Entries follow with "event": create, write, remove, rename or chmod.
                           # With a `depth`, also from the directories below.
    space @8;              # The first line is {"used", "total"}, of its file system.
  }
}

struct Command {
  argv @0 :List(Data);
  # The first is looked up in PATH unless it has a slash. Default: the image's entry point and command.

  env @1 :List(Variable);
  cwd @2 :Data;            # Default: the working directory, where a relative path starts too.
  user @3 :Text;           # NAME or UID, with an optional :GROUP. Default: the sandbox's login.
  timeoutSeconds @4 :Float64;  # Zero means no limit.
  stdin @5 :Bool;          # Without it, standard input is /dev/null.

  terminal @6 :TerminalSize;
  # If set, the program's three streams are a new terminal inside the sandbox. `stdin` types on it,
  # and all output comes through `stdout`. Set TERM in `env`. With `stdin`, pagers, editors and
  # prompts are not turned off.

  wantsPid @7 :Bool;
}

struct TerminalSize {
  rows @0 :UInt16;
  columns @1 :UInt16;
}

interface ByteSink {
  write @0 (bytes :Data) -> stream;

  end @1 ();
  # No more bytes follow. The node does not call this on a command's output sink; there, the return
  # of Process.wait marks the end.

  openPipe @2 () -> (pipe :Descriptor);
  # Optional. A writer on the same machine may ask for a pipe, which is faster, once a stream proves
  # long. Bytes written to the pipe follow all earlier ones. The writer drops `pipe`, and closes its
  # copy before the stream ends. If the call fails or no descriptor arrives, the writer goes on with
  # `write`.
}

interface Descriptor {
  # Has a file descriptor attached, which only a unix socket carries.
}

interface Process {
  # Dropping it before the program ends kills the program and all its descendants.

  wait @0 () -> (exit :Exit);
  # Returns when the program has ended and its output has been sent, whatever it left running in the
  # background. The sinks have answered every write before this returns.

  signal @1 (number :Int32);
  # Signals the program's process group.

  resize @2 (size :TerminalSize);
  # Does nothing without a terminal.

  pid @3 () -> (pid :Int32);
  # The pid inside the sandbox. Zero if the program did not start, or the command lacks `wantsPid`.
}

struct Exit {
  kind @0 :Kind;

  code @1 :Int32;
  # As a shell would give it: the exit status, 128 + the signal, 124 after a time-out, and 127 (not
  # found) or 126 for a program that could not be started.

  message @2 :Text;        # Why, for `timeout`, `oom` and `notStarted`.

  enum Kind {
    exited @0;
    signaled @1;
    timeout @2;
    oom @3;
    notStarted @4;
  }
}

struct RunRequest {
  message @0 :Text;
  program @1 :Text;        # Default: the harness's only program, or else "splox".
  agent @2 :Text;          # Default: the one that handle(msg) names, or else the last declared.
  chat @3 :Text;           # Continues that chat, or starts it. Default: a new one.
  provider @4 :Text;       # In place of the agent's own.
  model @5 :Text;          # In place of the agent's own.
  tokenBudget @6 :UInt64;
  # Like `budget`, in input and output tokens.

  noCheckpoints @7 :Bool;
  # Turns off the checkpoints that a run in a named sandbox makes of its steps.

  overrides @8 :Text;      # A JSON object of agent()'s keywords, in place of the agent's own.
  userId @9 :Text;         # For handle(msg). Default: the tenant's name, or else "operator".
  outputSchema @10 :Text;  # A JSON schema that the answer must match. Empty: any text will do.

  timeoutSeconds @11 :Float64;
  # After this time the run ends as `timed_out`, with its sub-agents, its calls and its slow commands.
  # Zero means no limit.

  maxIterations @12 :UInt32;
  # In place of the agent's max_iterations, and no hook can extend it. No sub-agent gets more.

  attachments @13 :List(Attachment);

  budget @14 :Float64;
  # In US dollars. Once the run and its descendants have spent this much, each is `stopped` before
  # its next request. A model whose price is unknown is not asked. Zero means no limit.
}

struct Attachment {
  # A file that goes with a message: at most 20, of 16 MiB together. It is written to a new folder
  # below ~/attachments, and the model is told its path. The model also sees a PNG, JPEG, GIF or WebP
  # image.

  name @0 :Text;           # Without a directory.
  bytes @1 :Data;
}

interface Run {
  # A scope for tool calls. It owns one tool host, the Python process that imports the harness, so
  # the harness's own tools keep their state for the run.

  tools @0 (sources :List(Text)) -> (tools :List(Tool), problems :List(Text));
  # The tools of `sources`, which are written as in a declaration's `tools`. Without `sources` (null,
  # not empty), every tool of the sandbox. `problems` names each source that is unknown or broken.

  call @1 (tool :Text, arguments :Text, timeoutSeconds :Float64)
      -> (result :ToolResult, shown :Text);
  # Checks the arguments, asks hooks/tools.py, runs the tool and records the call. Calls run
  # concurrently. `timeoutSeconds` limits any tool, and in a standing run each hook too; with zero,
  # each keeps its own limit. In an agent's run, `shown` may hold the member "shown" of the result's
  # event (see EventSink).

  agent @2 (program :Text, name :Text, asked :Text) -> (program :Text, spec :Text, message :Text);
  # Asks the harness for an agent's declaration. Empty parameters default as in RunRequest. The spec
  # is {"name", "tools", "skills", "agents", "config"}. `asked` is {"text", "chat_id", "user_id"}.
  # If it is given and `name` is empty, the program's handle(msg) chooses the agent, and may return
  # another `message`.

  setTurn @3 (turn :Text);
  # Tells hooks where the loop stands: {"agent", "iteration", "max_iterations", "usage"}, and
  # the "program" whose hooks are to be asked.

  follow @4 (from :UInt64, sink :EventSink, wait :Bool = true);
  # Sends the run's events from number `from`, and returns after the last; without `wait`, after the
  # last so far. Standing runs have none.

  cancel @5 ();
  # Ends the run, its sub-agents' runs, the calls in progress and the tool host.

  inspect @6 () -> (info :RunInfo);

  decide @7 (approval :Text, approve :Bool, reason :Text) -> (decided :Approval);
  # Answers a hook's t.Ask in this run or in a sub-agent's run. An empty `approval` means the only
  # approval that waits. The model is told the reason for a denial.

  addTools @8 (tools :List(Tool), provider :ToolProvider) -> (tools :List(Tool));
  # Adds tools that the caller implements. Run.call finds them before any other of the same name, and
  # takes them through the same checks, hooks and records. Code in the sandbox cannot call them.
  # The result is the same tools as a model may be shown them: in an agent's run, without secrets.

  hook @9 (name :Text, turn :Text) -> (verdict :Text);
  # For the node's own agent loop. Calls the hooks of the hook points in `name`, such as
  # "stop.done". docs/internals/protocols.md has the JSON of `turn` and `verdict`.

  agents @10 () -> (agents :List(DeclaredAgent), problems :List(Text));
  # The declarations of every program.

  skills @11 (names :List(Text)) -> (skills :List(Skill));
  # `names` are written as in a declaration's `skills`. Refuses a skill that is missing or
  # malformed.

  check @12 () -> (problems :List(Problem));
  # Imports and examines the whole harness, and calls no tool and no model.

  evals @13 () -> (cases :Text);
  # The cases in the harness's evals/, as harness_list_evals gives them.

  evaluate @14 (name :Text, timeoutSeconds :Float64 = 600, provider :Text, model :Text)
      -> (outcome :Text);
  # Runs each trial of the case `name` in a fresh fork of the sandbox. docs/internals/protocols.md
  # describes the outcome under "eval.score".

  actors @15 () -> (actors :Text);
  # The actors that the harness's programs declare: [{"name", "program", "agent", "overrides",
  # "display_name", "restart_on_error", "max_restarts", "triggers"}].

  send @16 (message :Text, attachments :List(Attachment)) -> (id :Text);
  # Gives an agent's run another message of at most 1 MiB, and returns once that is on disk. The
  # model reads it before its next round, if guard.on_input lets it pass. If the run ends first, the
  # message waits for the chat's next run or for the resumed one. At most 100 messages can wait. A
  # run that has ended refuses the call.
}

struct DeclaredAgent {
  program @0 :Text;
  spec @1 :Text;
}

struct Skill {
  name @0 :Text;
  description @1 :Text;
  path @2 :Text;           # The path of its SKILL.md in the sandbox.
}

struct Problem {
  file @0 :Text;           # Relative to the harness.
  line @1 :UInt32;         # Zero if the problem has no line.
  message @2 :Text;
  warning @3 :Bool;        # If set, the harness runs despite the problem.
}

interface ToolProvider {
  call @0 (tool :Text, arguments :Text) -> (result :ToolResult);
}

struct RunInfo {
  id @0 :Text;
  status @1 :Text;
  # running, waiting (for an approval), queued (in a fleet), or the status in run.finished.

  sandbox @2 :Text;
  chat @3 :Text;           # This and the next five are empty for a standing run.
  parent @4 :Text;         # For a sub-agent's run.
  agent @5 :Text;
  message @6 :Text;        # Only the start of the message.
  startedAt @7 :Int64;
  finishedAt @8 :Int64;
  approvals @9 :List(Approval);  # The approvals that wait, including those of its sub-agents.
  usage @10 :ModelUsage;    # The run's own requests.
  totalUsage @11 :ModelUsage;  # With those of its sub-agents, and of the agents that its code began.
}

struct ModelUsage {
  requests @0 :Int64;
  unpricedRequests @1 :Int64;  # Those whose price is unknown.
  inputTokens @2 :Int64;
  outputTokens @3 :Int64;
  cacheReadTokens @4 :Int64;   # Cache reads and writes are part of `inputTokens`.
  cacheWriteTokens @5 :Int64;
  reasoningTokens @6 :Int64;   # Part of `outputTokens`.
  cost @7 :Float64;            # In US dollars. It leaves out the unpriced requests.
}

struct UsageGroup {
  # A label by which the sums are not grouped is empty.

  tenant @0 :Text;         # Empty for admins. An admin is also told the tenant of a sandbox.
  sandbox @1 :Text;
  agent @2 :Text;
  provider @3 :Text;
  model @4 :Text;
  usage @5 :ModelUsage;
}

struct TenantBudget {
  tenant @0 :Text;
  period @1 :Text;         # day, week or month.
  endsAt @2 :Int64;
  amount @3 :Float64;      # In US dollars.
  spent @4 :Float64;
}

struct Approval {
  id @0 :Text;
  tool @1 :Text;
  arguments @2 :Text;
  reason @3 :Text;
}

struct Tool {
  name @0 :Text;
  description @1 :Text;
  inputSchema @2 :Text;    # JSON Schema.
  source @3 :Text;         # "system:compute", or "tools/notes.py".
}

struct ToolResult {
  union {
    value @0 :Text;        # JSON.
    error :group {
      kind @1 :Text;       # unknown_tool, invalid_arguments, denied, failed, timeout or crashed.
      message @2 :Text;
    }
  }
}

interface EventSink {
  event @0 (json :Text) -> stream;
  # Node.events and Node.audit list their own. For Run.follow:
  #
  # Every event has "type" and "run". A stored one also has "seq", counting from 0, and "time".
  # Ignore types and keys that you do not know.
  #
  #   run.started    First, and again when the run is resumed. "chat", "node", "sandbox", "parent"
  #                  (null, or the run that this sub-agent works for), "resumed", and
  #                  "checkpoints", true if it makes them.
  #   run.agent      "program", "agent", "provider", "endpoint" (true if that is an endpoint's id),
  #                  "model", and "scripted", true if the model's replies come from a file.
  #   message        A step of the chat's history, by "role":
  #                    user       "text"; "given", if handle(msg) gave the model other words; and
  #                               "from" (hook, operation or node), unless a person wrote it;
  #                               "sent", the id from Run.send; "attachments", in which only an
  #                               image has "data"
  #                    assistant  "text", "calls" of {"id", "name", "arguments"}, "usage", "finish"
  #                               (complete, token_limit or filtered), and "origin" and "replay":
  #                               the provider that wrote it, and what that wants back verbatim;
  #                               "goes_on", if stop.done asked for another round
  #                    tool       "id", "name", "ok", "result" or "error" {"kind", "message"},
  #                               "duration_ms", "step"; "shown", if the model reads its "text" in
  #                               place of the error, or also sees its "images"
  #                    thinking   "text", "provider", "model", "usage": the step before the rounds
  #                    summary    "text" and "usage": from here on the model is given it in place of
  #                               all but the last "keeps" messages
  #                    edit       a hook has dropped the last "drops" messages from what the model
  #                               is given, or "expands" the summary into what it stood for
  #   run.attachments      "attachments" of the request: {"path", "bytes", "media_type" (null unless
  #                  it is an image), "data" in base64}.
  #   message.sent   "id", "text", and any "attachments": Run.send has accepted this message.
  #   message.taken  "id", and "rejected": null, or why guard.on_input dropped the message. It may
  #                  be in a later run of the chat.
  #   hook.called    "hook", such as "tools.before", its "decision" (see docs/guides/write-hooks.md),
  #                  "duration_ms", and where they apply "tool", "reason" and "error".
  #   hook.fallback  The "hook" failed with "error", and an answer of "age_ms" ago was used.
  #   model.switched "provider", "model": errors.on has moved the run there.
  #   model.used     "usage" of a request that left no message, and what it was "for".
  #   model.failed   One attempt at a "request" to "provider" and "model" has failed: its "kind"
  #                  (provider_error or input_refused) and "reason". A "request" is {"started_at",
  #                  "duration_ms"}. Each event that has the "usage" of one request has it too.
  #   run.waiting    The model has stopped, and the run waits up to "seconds" for "operations".
  #   tasks          "board", "rows": from tasks() of tools.agents.
  #   agent.spawned  As agent.started, for a run that nothing waits for. No agent.finished follows.
  #   agent.started  "child": the run of "agent", a sub-agent or one that code has called. "prompt"
  #                  is its start, and "call" the id of the tool call that made it, or null.
  #   agent.finished "child", "status", the number of its own "children", and its "total_usage".
  #   approval.requested   "approval", "tool", "arguments", "reason". Also in the runs above.
  #   approval.decided     "approval", "approved", "reason".
  #   model.retry    "attempt", "reason", "delay_ms". The deltas since the last message are void.
  #   model.setting_dropped  "model" is not sent "setting" as it was given, for "reason". "instead"
  #                  says what it is sent in its place, if anything.
  #   log            "text" that own tools and hooks printed.
  #   artifact       "artifact" (the id), "name", "bytes": a file for the caller, from
  #                  compute_download. See Node.readArtifact.
  #   media.unsaved  "media_type" and "data", in base64: a file that the model made and that could
  #                  not be written to the sandbox.
  #   checkpoint.failed    "step", "reason". The run goes on, and that step cannot be rewound to.
  #   run.rewound    "from", "step": the events above are copies of that run's. Unless it is a fork,
  #                  "earlier_run" and "checkpoint": where the chat and the disk stood. There is no
  #                  "checkpoint" if only the chat went back.
  #   run.finished   Last. "chat", "status", "text", "iterations", its own "usage", the
  #                  "total_usage" with its descendants so far, and "error", null or {"message"},
  #                  with "kind": "schema" if the answer never matched its schema, "rejected" if a
  #                  guard ended the run, or "budget" if a budget did.
  #                  The status is completed, max_iterations, stopped, cancelled, interrupted,
  #                  timed_out, failed or rewound. "changed" is false if the checkpoints show that
  #                  the run has left the disk as it was.
  #
  # The "usage" of one request has "input_tokens", "output_tokens", the "provider" and the "model"
  # that were asked, and unless they are zero "cache_read_tokens", "cache_write_tokens" and
  # "reasoning_tokens". Its "cost" is in US dollars, and is absent if the price is unknown. A sum
  # has "requests" in place of the provider and the model. If it has "unpriced_requests", its "cost"
  # covers only the others, and is absent if there are no others.
  #
  # Not stored, and skipped for a follower that lags:
  #
  #   text.delta, reasoning.delta   "text": the next piece of the coming assistant message.
  #   output.delta   "text" that the command of the tool call "call" has printed on its "stream",
  #                  stdout or stderr. "piece" counts from 0, and a missing number means that
  #                  output is missing there. "last" is true if the call will show no more.
}
