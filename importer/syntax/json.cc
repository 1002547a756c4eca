// Turns the events of the JSON parser into a Value, in which every part knows its line.
#include <sstream>

#include "base/exact_json.h"
#include "importer/builder.h"
#include "importer/syntax/parsers.h"

namespace splox::importer {
namespace {

class JsonEvents : public nlohmann::json_sax<exact::Json> {
 public:
  JsonEvents(const std::string& text, std::istream& stream, Builder& builder)
      : text_(text), stream_(stream), builder_(builder) {}

  bool null() override { return Add(Kind::kNothing); }
  bool boolean(bool flag) override { return Add(Kind::kFlag, flag ? "true" : "false"); }
  bool number_integer(int64_t n) override { return Add(Kind::kNumber, std::to_string(n)); }
  bool number_unsigned(uint64_t n) override { return Add(Kind::kNumber, std::to_string(n)); }
  bool number_float(double, const std::string& text) override { return Add(Kind::kNumber, text); }
  bool string(std::string& text) override { return Add(Kind::kText, text); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return Add(Kind::kTable); }
  bool start_array(size_t) override { return Add(Kind::kList); }
  bool end_object() override { return builder_.Close() != nullptr; }
  bool end_array() override { return builder_.Close() != nullptr; }

  bool key(std::string& key) override {
    builder_.Key(key, Line());
    return true;
  }

  bool parse_error(size_t, const std::string&, const exact::Json::exception& error) override {
    const std::string cause = json_codec::Describe(error);
    const size_t dash = cause.find(" - ");
    builder_.Fail(Line(), "this is not valid JSON" +
                              (dash == std::string::npos ? "" : ": " + cause.substr(dash + 3)) +
                              ".");
  }

 private:
  bool Add(Kind kind, std::string text = "") {
    return builder_.Add(kind, std::move(text), Line()) != nullptr;
  }

  // Returns the line of the last character that the parser consumed.
  int Line() {
    const std::streamoff taken = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; counted_ + 1 < taken; ++counted_) line_ += text_[counted_] == '\n';
    return line_;
  }

  const std::string& text_;
  std::istream& stream_;
  Builder& builder_;
  std::streamoff counted_ = 0;
  int line_ = 1;
};

}  // namespace

Value ValueFromJson(const std::string& text, const std::string& file) {
  Builder builder(file);
  std::istringstream stream(text);
  JsonEvents events(text, stream, builder);
  exact::Json::sax_parse(stream, &events);
  return builder.Finish();
}

}  // namespace splox::importer
