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

  // Once the sandboxes are open.
  void Open();

  // Returns whether it existed, with its sandbox. Otherwise that is made from `sandbox`.
  Task<bool> Put(std::string name, std::string serialized_spec, Spec sandbox);

  // With its mail and its sandbox.
  Task<void> Remove(std::shared_ptr<Actor> actor);

  // Fails if there is none, and suggests only names of the same tenant.
  std::shared_ptr<Actor> Get(const std::string& name) const;

  const std::map<std::string, std::shared_ptr<Actor>>& all() const { return by_name_; }
  bool need_node() const;

 private:
  Task<void> CheckAgent(Sandbox& sandbox, std::string request);

  const Actor::Parts parts_;
  std::map<std::string, std::shared_ptr<Actor>> by_name_;
};

}  // namespace splox
