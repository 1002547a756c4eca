// The variables that the commands of one sandbox get from its image, network, spec and secrets.
#pragma once

#include <optional>
#include <string>

#include "jail/protocol/frames.pb.h"
#include "supervisor/images/image_store.h"
#include "supervisor/images/variables.h"

namespace splox {

class Sandbox;

class SandboxEnvironment {
 public:
  SandboxEnvironment(const ImageStore& images, Sandbox& sandbox)
      : images_(images), sandbox_(sandbox) {}

  // The variables of the spec, the network and the image, without any secret.
  Variables PlainVariables() const;

  // The plain variables and the secrets. They are read at the first call, and kept until Forget().
  const Variables& variables();
  void Forget() { variables_.reset(); }

  // Reads the secrets again, and returns whether a variable has changed. If a secret cannot be
  // read, the variables keep their values.
  bool ReadAgain();

  // The NAME=VALUE entries for a command of `user`, with its `own` variables. `user` is as in
  // rpc::Command.
  std::vector<std::string> Entries(const std::string& user = "", const Variables& own = {},
                                   bool attended = false);

  // Returns a command that has those variables, but no program yet.
  jail::Exec PrepareCommand(const std::string& user, const std::string& cwd, const Variables& own,
                            bool attended = false);

  // Returns `user` unless it means the login or root, which a worker knows without a lookup.
  std::string AccountFor(const std::string& user) const;

 private:
  const ImageStore& images_;
  Sandbox& sandbox_;
  std::optional<Variables> variables_;
};

}  // namespace splox
