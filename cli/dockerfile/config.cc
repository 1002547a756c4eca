// The instructions that change only an image's config.
#include <algorithm>

#include "base/ascii.h"
#include "base/parse_number.h"
#include "base/wording.h"
#include "cli/dockerfile/stage.h"

namespace splox::cli::dockerfile {
namespace {

using Config = nlohmann::json;

// Takes KEY=VALUE pairs, or one KEY VALUE.
std::vector<std::pair<std::string, std::string>> ReadPairs(const Instruction& instruction,
                                                           const Expander& words) {
  const std::vector<std::string> raw = RawWords(instruction.text, words.escape);
  if (raw[0].find('=') == std::string::npos && raw.size() > 1)
    return {{words.Word(raw[0]), words.Word(TrimmedView(instruction.text.substr(raw[0].size())))}};
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& word : raw) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw std::runtime_error(instruction.name + " takes KEY=VALUE, and not " + Quoted(word) +
                               ".");
    pairs.emplace_back(words.Word(word.substr(0, equals)), words.Word(word.substr(equals + 1)));
  }
  return pairs;
}

void SetVariable(Config& env, const std::string& name, const std::string& value) {
  const auto has_name = [&](const Config& entry) {
    return entry.get<std::string>().starts_with(name + "=");
  };
  const auto found = std::find_if(env.begin(), env.end(), has_name);
  (found == env.end() ? env.emplace_back() : *found) = name + "=" + value;
}

// Takes a duration as Go writes it, such as 1m30s.
int64_t Nanoseconds(const std::string& text) {
  static const std::map<std::string, double> kUnits = {{"ns", 1},  {"us", 1e3}, {"ms", 1e6},
                                                       {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
  double total = 0;
  for (size_t at = 0; at < text.size() && text != "0";) {
    const size_t unit = std::min(text.find_first_not_of("0123456789.", at), text.size());
    const size_t end = std::min(text.find_first_of("0123456789", unit), text.size());
    const auto found = kUnits.find(text.substr(unit, end - unit));
    if (unit == at || found == kUnits.end() || total > 1e17)
      throw std::runtime_error(Quoted(text) + " is no duration, such as 1m30s.");
    total += std::min(strtod(text.c_str() + at, nullptr) * found->second, 1e18);
    at = end;
  }
  return static_cast<int64_t>(total);
}

Config ReadHealthCheck(const Instruction& instruction) {
  const size_t blank = std::min(instruction.text.find_first_of(" \t"), instruction.text.size());
  const std::string kind = Uppercase(instruction.text.substr(0, blank));
  const Instruction command{.text = Trimmed(instruction.text.substr(blank))};
  if (kind == "NONE") return {{"Test", {"NONE"}}};
  if (kind != "CMD" || command.text.empty())
    throw std::runtime_error("HEALTHCHECK takes CMD and a command, or NONE.");
  std::vector<std::string> test = command.JsonWords().value_or(std::vector{command.text});
  test.insert(test.begin(), command.JsonWords() ? "CMD" : "CMD-SHELL");
  Config check{{"Test", test}};
  const std::pair<const char*, const char*> times[] = {{"interval", "Interval"},
                                                       {"timeout", "Timeout"},
                                                       {"start-period", "StartPeriod"},
                                                       {"start-interval", "StartInterval"}};
  for (const auto& [flag, key] : times) {
    if (const auto value = instruction.Flag(flag)) check[key] = Nanoseconds(*value);
  }
  if (const auto retries = instruction.Flag("retries")) {
    const auto count = ParseNumber<uint32_t>(*retries);
    if (!count) throw std::runtime_error("--retries takes a number.");
    check["Retries"] = *count;
  }
  return check;
}

void SetCommand(Stage& stage, const Instruction& instruction) {
  const bool is_command = instruction.name == "CMD";
  stage.config[is_command ? "Cmd" : "Entrypoint"] =
      instruction.JsonWords().value_or(stage.InShell(instruction.text));
  stage.has_own_command |= is_command;
  if (!stage.has_own_command) stage.config.erase("Cmd");  // It was meant for another entry point.
}

}  // namespace

Variables Stage::AllVariables() const {
  Variables all = arguments;
  for (const Config& each : config.value("Env", Config())) {
    const std::string entry = each;
    const size_t equals = entry.find('=');
    if (equals != std::string::npos) all[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return all;
}

std::string Stage::Setting(const char* key) const {
  const Config value = config.value(key, Config());
  return value.is_string() ? value.get<std::string>() : "";
}

std::string Stage::Absolute(const std::string& path) const {
  return (std::filesystem::path("/") / Setting("WorkingDir") / path).lexically_normal();
}

std::vector<std::string> Stage::InShell(const std::string& command) const {
  const Config shell = config.value("Shell", Config());
  auto words = shell.empty() ? std::vector<std::string>{"/bin/sh", "-c"}
                             : shell.get<std::vector<std::string>>();
  words.push_back(command);
  return words;
}

void ChangeConfig(Stage& stage, const Instruction& instruction, const Expander& words) {
  const std::string &name = instruction.name, &text = instruction.text;
  Config& config = stage.config;
  if (name == "ENV") {
    for (const auto& [key, value] : ReadPairs(instruction, words))
      SetVariable(config["Env"], key, value);
  } else if (name == "LABEL") {
    for (const auto& [key, value] : ReadPairs(instruction, words)) config["Labels"][key] = value;
  } else if (name == "MAINTAINER") {
    config["Labels"]["org.opencontainers.image.authors"] = text;
  } else if (name == "CMD" || name == "ENTRYPOINT") {
    SetCommand(stage, instruction);
  } else if (name == "EXPOSE") {
    for (const std::string& port : words.Words(text))
      config["ExposedPorts"]
            [port.find('/') == std::string::npos ? port + "/tcp" : Lowercase(port)] =
                Config::object();
  } else if (name == "HEALTHCHECK") {
    config["Healthcheck"] = ReadHealthCheck(instruction);
  } else if (name == "SHELL") {
    const std::vector<std::string> shell =
        instruction.JsonWords().value_or(std::vector<std::string>());
    if (shell.empty())
      throw std::runtime_error(R"(SHELL takes a JSON list, such as ["/bin/bash", "-c"].)");
    config["Shell"] = shell;
  } else {
    config[name == "USER" ? "User" : "StopSignal"] = words.Word(text);
  }
}

}  // namespace splox::cli::dockerfile
