#include "cli/dockerfile/parse.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/ascii.h"
#include "base/split.h"
#include "base/text.h"
#include "base/wording.h"
#include "cli/dockerfile/words.h"
#include "cli/failure.h"

namespace splox::cli::dockerfile {
namespace {

// Each instruction, with the flags that it takes.
const std::map<std::string, std::set<std::string>> kInstructions = {
    {"ADD", {"checksum", "chmod", "chown", "link"}},
    {"ARG", {}},
    {"CMD", {}},
    {"COPY", {"chmod", "chown", "from", "link"}},
    {"ENTRYPOINT", {}},
    {"ENV", {}},
    {"EXPOSE", {}},
    {"FROM", {"platform"}},
    {"HEALTHCHECK", {"interval", "retries", "start-interval", "start-period", "timeout"}},
    {"LABEL", {}},
    {"MAINTAINER", {}},
    {"RUN", {"mount"}},
    {"SHELL", {}},
    {"STOPSIGNAL", {}},
    {"USER", {}},
    {"VOLUME", {}},
    {"WORKDIR", {}},
};

// Removes the first word of `text` and the blanks after it, and returns the word.
std::string TakeWord(std::string& text) {
  std::string word = text.substr(0, text.find_first_of(" \t"));
  text = Trimmed(std::string_view(text).substr(word.size()));
  return word;
}

class Parser {
 public:
  Parser(Dockerfile& file, std::string_view saved)
      : file_(file), lines_(Split(AsPlainText(saved), '\n')) {}

  void Run() {
    ReadDirectives();
    while (SkipComments(), next_ < lines_.size()) {
      Instruction instruction{.line = next_ + 1};
      try {
        Read(instruction);
        Add(instruction);
      } catch (...) {
        throw file_.Blame(instruction.line);
      }
    }
    if (file_.stages.empty()) throw std::runtime_error(file_.name + " has no FROM.");
  }

 private:
  void ReadDirectives() {
    for (; next_ < lines_.size() && lines_[next_].starts_with('#'); ++next_) {
      const std::vector<std::string> parts = Split(lines_[next_].substr(1), '=');
      if (parts.size() < 2) return;
      if (Lowercase(TrimmedView(parts[0])) == "escape" && Trimmed(parts[1]) == "`")
        file_.escape = '`';
    }
  }

  void SkipComments() {
    while (next_ < lines_.size() &&
           (IsBlank(lines_[next_]) || TrimmedView(lines_[next_]).starts_with('#')))
      ++next_;
  }

  std::string ReadContinuedLine() {
    std::string text;
    for (; next_ < lines_.size(); SkipComments()) {
      const std::string& line = lines_[next_++];
      if (!TrimmedView(line).ends_with(file_.escape)) return Trimmed(text + line);
      text += line.substr(0, line.rfind(file_.escape));
    }
    return Trimmed(text);
  }

  void Read(Instruction& instruction) {
    std::string& text = instruction.text = ReadContinuedLine();
    const std::string& name = instruction.name = Uppercase(TakeWord(text));
    const auto known = kInstructions.find(name);
    if (name == "ONBUILD")
      throw std::runtime_error(
          "ONBUILD is not supported. Put its step into the Dockerfiles that start from this "
          "image.");
    if (known == kInstructions.end())
      throw std::runtime_error(Quoted(name) + " is no instruction." +
                               Suggestion(name, KeysOf(kInstructions)));
    while (text.starts_with("--") && !known->second.empty()) ReadFlag(instruction, known->second);
    if (text.empty()) throw std::runtime_error(name + " needs an argument.");
    if ((name == "RUN" || name == "COPY" || name == "ADD") && !instruction.JsonWords())
      ReadHeredocs(instruction);
  }

  void ReadFlag(Instruction& instruction, const std::set<std::string>& known) const {
    const std::string word = RawWords(instruction.text, file_.escape).front();
    instruction.text = Trimmed(instruction.text.substr(word.size()));
    const size_t equals = std::min(word.find('='), word.size());
    const std::string flag = word.substr(2, equals - 2),
                      value = word.substr(std::min(equals + 1, word.size()));
    if (!known.contains(flag)) {
      throw std::runtime_error(instruction.name + " --" + Abbreviate(flag) +
                               " is not supported. It takes --" +
                               Join({known.begin(), known.end()}, ", --") + ".");
    }
    if (value.empty() && flag != "link")
      throw std::runtime_error("--" + flag + " needs a value after \"=\".");
    if (flag == "mount" && std::ranges::count(Split(value, ','), "type=cache") == 0)
      throw std::runtime_error("RUN --mount supports only type=cache. COPY the files instead.");
    instruction.flags.emplace(flag, value);
  }

  void ReadHeredocs(Instruction& instruction) {
    const std::vector<std::string> words = RawWords(instruction.text, file_.escape);
    for (size_t i = 0; i < words.size(); ++i) {
      const size_t start = words[i].find_first_not_of("0123456789");
      if (start == std::string::npos || words[i].compare(start, 2, "<<") != 0) continue;
      std::string name = words[i].substr(start + 2);
      const bool strips_tabs = name.starts_with('-');
      name.erase(0, strips_tabs ? 1 : 0);
      const bool is_spaced = name.empty() && i + 1 < words.size();
      if (is_spaced) name = words[i + 1];
      name.erase(std::min(name.find_first_of("<>|;&)"), name.size()));
      const bool expands =
          std::erase_if(name, [](char c) { return c == '"' || c == '\'' || c == '\\'; }) == 0;
      if (name.empty()) continue;
      if (const std::optional<std::string> body = ReadBody(name, strips_tabs)) {
        instruction.heredocs.push_back({words[i], name, *body, expands});
      } else if (!is_spaced) {  // With spaces, it may be a shift in $(( )).
        throw std::runtime_error("no line ends the heredoc " + Quoted(name) + ".");
      }
    }
  }

  std::optional<std::string> ReadBody(const std::string& name, bool strips_tabs) {
    std::string body;
    for (size_t at = next_; at < lines_.size(); ++at) {
      std::string line = lines_[at];
      if (strips_tabs) line.erase(0, line.find_first_not_of('\t'));
      if (line == name) {
        next_ = at + 1;
        return body;
      }
      body += line + "\n";
    }
    return std::nullopt;
  }

  void Add(const Instruction& instruction) {
    if (instruction.name == "FROM") file_.stages.emplace_back();
    if (file_.stages.empty() && instruction.name != "ARG")
      throw std::runtime_error("only ARG may come before the first FROM.");
    (file_.stages.empty() ? file_.arguments : file_.stages.back()).push_back(instruction);
  }

  Dockerfile& file_;
  const std::vector<std::string> lines_;
  size_t next_ = 0;
};

}  // namespace

std::optional<std::string> Instruction::Flag(const std::string& flag) const {
  const auto found = flags.find(flag);
  return found == flags.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::vector<std::string>> Instruction::JsonWords() const {
  if (!text.starts_with('[')) return std::nullopt;
  const auto list = nlohmann::json::parse(text, nullptr, false);
  if (!list.is_array() || !std::ranges::all_of(list, [](auto& word) { return word.is_string(); }))
    return std::nullopt;
  return list.get<std::vector<std::string>>();
}

Dockerfile Dockerfile::Parse(std::string name, std::string_view saved) {
  if (saved.find('\0') != std::string_view::npos)
    throw std::runtime_error(name + " is not UTF-8 text. If it is UTF-16, save it as UTF-8.");
  Dockerfile file{std::move(name)};
  Parser(file, saved).Run();
  return file;
}

std::runtime_error Dockerfile::Blame(size_t line) const {
  return std::runtime_error(name + ":" + std::to_string(line) + ": " + DescribeCurrentException());
}

}  // namespace splox::cli::dockerfile
