#include "guest/tools/files/lines.h"
#include "guest/tools/search/findings.h"
#include "guest/tools/search/search.h"
#include "guest/tools/search/tools.h"
#include "jail/protocol/ripgrep.h"

namespace splox::jail {
namespace {

// Parses ripgrep's lines as they come, without ever holding a long line whole, as its JSON output
// would require. A match is PATH NUL LINE:COLUMN:TEXT, and context is PATH NUL LINE-TEXT.
class OutputReader {
 public:
  OutputReader(const Search& search, Findings& findings) : search_(search), findings_(findings) {}

  void Append(std::string_view output) {
    while (!output.empty()) output.remove_prefix((this->*read_)(output));
  }

  bool met_binary() const { return met_binary_; }

 private:
  // Each of these returns how much it has read.

  size_t ReadPath(std::string_view output) {
    const size_t end = std::min(output.find('\0'), output.size());
    const size_t newline = output.substr(0, end).find('\n');
    if (newline != std::string_view::npos) {
      // The newline is part of a name, or ends a notice, which has no NUL.
      field_.append(output.substr(0, newline + 1));
      if (field_.find(R"((found "\0" byte around offset )") != std::string_view::npos) {
        met_binary_ = true;
        field_.clear();
      }
      return newline + 1;
    }
    field_.append(output.substr(0, end));
    if (end == output.size()) return end;
    if (field_ != printed_) path_ = search_.Admit(printed_ = field_);
    field_.clear();
    line_ = column_ = 0;
    read_ = &OutputReader::ReadLineNumber;
    return end + 1;
  }

  size_t ReadLineNumber(std::string_view output) {
    if (AddDigit(line_, output[0])) return 1;
    is_match_ = output[0] == ':';
    text_ = Preview();
    read_ = is_match_ ? &OutputReader::ReadColumn : &OutputReader::ReadText;
    return 1;
  }

  size_t ReadColumn(std::string_view output) {
    if (AddDigit(column_, output[0])) return 1;
    text_ = Preview(column_);
    read_ = &OutputReader::ReadText;
    return 1;
  }

  size_t ReadText(std::string_view output) {
    const size_t newline = output.find('\n');
    text_.Append(output.substr(0, newline));
    if (newline == std::string_view::npos) return output.size();
    std::string text = text_.Finish();
    if (text.ends_with('\r')) text.pop_back();
    if (!path_.empty()) findings_.Add({path_, line_}, {std::move(text), is_match_});
    read_ = &OutputReader::ReadPath;
    return newline + 1;
  }

  static bool AddDigit(uint64_t& number, char c) {
    if (c < '0' || c > '9') return false;
    number = number * 10 + (c - '0');
    return true;
  }

  const Search& search_;
  Findings& findings_;
  size_t (OutputReader::*read_)(std::string_view) = &OutputReader::ReadPath;
  std::string field_;
  std::string printed_;
  std::string path_;
  uint64_t line_ = 0;
  uint64_t column_ = 0;
  bool is_match_ = false;
  Preview text_;
  bool met_binary_ = false;
};

// A line of context is given once: after the match before it if that is near, else before the next.
Result ListMatches(const Findings& findings, uint64_t context) {
  Result matches = Result::array(), before = Result::array();
  const Findings::Place* last = nullptr;
  for (const auto& [place, line] : findings.kept()) {
    if (line.is_match) {
      matches.push_back({{"path", place.first}, {"line", place.second}, {"text", line.text}});
      last = &place;
      if (context == 0) continue;
      matches.back()["before"] = std::exchange(before, Result::array());
      matches.back()["after"] = Result::array();
    } else if (last != nullptr && last->first == place.first &&
               place.second - last->second <= context) {
      matches.back()["after"].push_back(line.text);
    } else {
      before.push_back(line.text);
    }
  }
  return matches;
}

std::string TextOrEmpty(const nlohmann::json& argument) {
  return argument.is_null() ? "" : argument.get<std::string>();
}

// FindLines and CountLines add their flags to ripgrep's `arguments`, and return a note for the
// caller, as Search::Run does.

std::string FindLines(Call& call, Search& search, std::vector<std::string> arguments,
                      Findings& findings) {
  arguments.insert(arguments.end(), std::begin(kRipgrepLineFlags), std::end(kRipgrepLineFlags));
  arguments.push_back("--context=" + std::to_string(call["context"].get<uint64_t>()));
  arguments.push_back("--max-count=" + std::to_string(call["limit"].get<uint64_t>() + 1));
  OutputReader reader(search, findings);
  std::string note = search.Run(arguments, [&](std::string_view output) {
    reader.Append(output);
    return true;
  });
  if (!reader.met_binary() || !search.is_one_file()) return note;
  return "The file is binary, and has a match that is not shown. Try `grep -a` with compute_exec.";
}

// Each finding is a file, and its text the count of its matching lines. Ripgrep prints those as
// PATH NUL COUNT LF.
std::string CountLines(Search& search, std::vector<std::string> arguments, Findings& findings) {
  arguments.insert(arguments.end(), {"--crlf", "--with-filename", "--count"});
  std::string unread;
  return search.Run(arguments, [&](std::string_view output) {
    unread.append(output);
    size_t at = 0;
    for (size_t nul, end;
         (end = unread.find('\n', nul = unread.find('\0', at))) != std::string::npos;
         at = end + 1) {
      std::string path = search.Admit({&unread[at], nul - at});
      if (!path.empty())
        findings.Add({std::move(path), 0}, {unread.substr(nul + 1, end - nul), true});
    }
    unread.erase(0, at);
    return true;
  });
}

Result ListMatchingFiles(const Findings& findings, bool with_counts) {
  Result files = Result::array();
  for (const auto& [place, count] : findings.kept()) {
    files.push_back(with_counts ? Result{{"path", place.first}, {"count", std::stoull(count.text)}}
                                : Result(place.first));
  }
  return files;
}

}  // namespace

Result ComputeGrep(Call& call) {
  std::vector<std::string> arguments{call["ignore_case"] ? "--ignore-case" : "--case-sensitive",
                                     "--regexp", call["pattern"].get<std::string>()};
  Search search(call, TextOrEmpty(call["glob"]), TextOrEmpty(call["type"]));
  Findings findings(call["limit"].get<uint64_t>());
  Result result;
  std::string note;
  if (call["output_mode"] == "content") {
    note = FindLines(call, search, std::move(arguments), findings);
    result["matches"] = ListMatches(findings, call["context"]);
  } else {
    const bool counts = call["output_mode"] == "count";
    if (!counts) arguments.emplace_back("--max-count=1");
    note = CountLines(search, std::move(arguments), findings);
    result[counts ? "counts" : "paths"] = ListMatchingFiles(findings, counts);
  }
  result["truncated"] = findings.truncated();
  if (const std::string message = findings.Message(note); !message.empty())
    result["message"] = message;
  return result;
}

}  // namespace splox::jail
