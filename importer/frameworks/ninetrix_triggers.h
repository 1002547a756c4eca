// Turns Ninetrix's triggers into actors.
#pragma once

#include "importer/plan.h"

namespace splox::importer {

// The actor that an agent has, made on first use.
Actor& ActorOf(const std::string& agent, const Value& where, Plan& plan);

// Gives each trigger to the actor of its target_agent, or else of `owner`.
void ReadTriggers(const Value& triggers, const std::string& owner, const Words& agents, Plan& plan);

// The text of `name`, which must be one of `agents`.
std::string KnownAgent(const Value& name, const Words& agents);

}  // namespace splox::importer
