// Creates, finds and removes the node's actors.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "supervisor/actors/actor.h"

namespace splox {

// Every actor of the node, by name.
class Actors {
 public:
  explicit Actors(const Actor::Parts& parts) : parts_(parts) {}

  // Loads the stored actors. Call it once the sandboxes are open.
  void Open();

  // Call this after a reload. An actor fails while the config lacks its tenant, and then goes on.
  void CheckTenants(const Config& before);

  // Creates or changes an actor. Returns whether the actor and its sandbox both existed. If they
  // did not, a sandbox is made from the spec `sandbox`.
  Task<bool> Put(std::string name, std::string serialized_spec, Spec sandbox);

  // Removes the actor with its mail and its sandbox.
  Task<void> Remove(std::shared_ptr<Actor> actor);

  // Fails if there is no such actor, and suggests only names of the same tenant.
  std::shared_ptr<Actor> Get(const std::string& name) const;

  const std::map<std::string, std::shared_ptr<Actor>>& all() const { return by_name_; }
  bool need_node() const;

 private:
  Task<void> CheckAgent(Sandbox& sandbox, std::string request);

  const Actor::Parts parts_;
  std::map<std::string, std::shared_ptr<Actor>> by_name_;
};

}  // namespace splox
