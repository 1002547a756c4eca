// What the instructions of a Dockerfile work on, and with.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>

#include "cli/dockerfile/ignore.h"
#include "cli/dockerfile/parse.h"
#include "cli/dockerfile/words.h"
#include "cli/node/connection.h"

namespace splox::cli::dockerfile {

// A stage after some of its instructions.
struct Stage {
  // The ARG values, and over them those of ENV.
  Variables AllVariables() const;

  // The text of a member of the config. Empty if it has none.
  std::string Setting(const char* key) const;

  // Starts a relative path at the working directory. A slash at the end stays.
  std::string Absolute(const std::string& path) const;

  // The words that run `command` with the stage's SHELL.
  std::vector<std::string> InShell(const std::string& command) const;

  std::string tree;
  nlohmann::json config = nlohmann::json::object();  // As in an OCI config.
  Variables arguments;
  bool has_own_command = false;
};

// What all stages of a build share.
struct Builder {
  // Returns the tree that the step with `key` made in an earlier build. If there is none, it is
  // empty. Either way the step is shown as begun.
  std::string Find(const std::string& tree, const std::string& key);

  // Shows the title of the step in progress, unless it has been shown.
  void Show(bool is_cached = false);

  Connection& connection;
  rpc::ImageBuild::Client node;
  std::filesystem::path context;
  Ignore ignore;
  bool uses_cache;
  std::string title;  // Of the step in progress, until it is shown.

  // Returns the tree of a stage or an image.
  std::function<std::string(const std::string& name)> tree_of;
};

// Each carries out its instructions. `words` has the stage's variables.
void ChangeConfig(Stage& stage, const Instruction& instruction, const Expander& words);
void Copy(Builder& builder, Stage& stage, const Instruction& instruction, const Expander& words);
void Run(Builder& builder, Stage& stage, const Instruction& instruction, const Expander& words);

// Makes the directory and its parents, if they are missing.
void MakeDirectory(Builder& builder, Stage& stage, const std::string& path,
                   const std::string& owner);

// Downloads the URL in a sandbox. Returns a tree whose /download has only that file, and its
// digest.
std::pair<std::string, std::string> Fetch(Builder& builder, const std::string& url);

}  // namespace splox::cli::dockerfile
