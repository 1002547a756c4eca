// An upload to E2B's API. The input is a line with its Content-Type, and then its body.
#include "gateway/e2b/multipart.h"

#include <zlib.h>

#include <algorithm>

#include "tests/fuzz/connection.h"
#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;  // Names and contents.

constexpr char kGzipHeader[] = "Content-Encoding: gzip\r\n";

asio::awaitable<void> ReadFiles(gateway::Exchange& exchange, Files& files) {
  for (gateway::e2b::UploadedFiles upload(exchange);;) {
    const std::optional<std::string> name = co_await upload.Next();
    if (!name) co_return;
    files.emplace_back(*name, "");
    for (std::string piece = "."; !piece.empty(); files.back().second += piece)
      piece = co_await upload.ReadPiece();
  }
}

// Nothing if the upload is refused.
std::optional<Files> Upload(const std::vector<std::string_view>& pieces) {
  Files files;
  try {
    Request(pieces, [&](gateway::Exchange& exchange) { return ReadFiles(exchange, files); });
  } catch (const gateway::HttpError&) {
    return std::nullopt;
  }
  return files;
}

std::string Gzip(std::string bytes) {
  std::string packed(bytes.size() * 2 + 100, '\0');
  z_stream state{.next_in = reinterpret_cast<Bytef*>(bytes.data()),
                 .avail_in = static_cast<uInt>(bytes.size()),
                 .next_out = reinterpret_cast<Bytef*>(packed.data()),
                 .avail_out = static_cast<uInt>(packed.size())};
  deflateInit2(&state, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY);
  Expect(deflate(&state, Z_FINISH) == Z_STREAM_END, "zlib packs the body");
  packed.resize(state.total_out);
  deflateEnd(&state);
  return packed;
}

// As httpx writes a name. No form can carry one that has these escapes in it already.
std::optional<std::string> InQuotes(const std::string& name) {
  const std::map<char, std::string> escapes = {
      {'"', "%22"}, {'\n', "%0A"}, {'\r', "%0D"}, {'\\', "\\\\"}};
  for (const auto& [letter, escape] : escapes) {
    if (letter != '\\' && name.find(escape) != std::string::npos) return std::nullopt;
  }
  std::string quoted = "\"";
  for (const char c : name) quoted += escapes.contains(c) ? escapes.at(c) : std::string(1, c);
  return quoted + '"';
}

// The file stands between a field that is no file and a file without a body.
void ExpectToArrive(const std::string& name, const std::string& content) {
  const std::optional<std::string> quoted = InQuotes(name);
  if (!quoted || name == "file") return;
  std::string boundary = "b";
  while (content.find("--" + boundary) != std::string::npos) boundary += 'b';
  const std::string part = "\r\n--" + boundary + "\r\nContent-Disposition: form-data; ";
  const std::string form = part + "name=" + *quoted + "\r\nX-Note: a; filename=no\r\n\r\nvalue" +
                           part + "name=" + *quoted + ";\tFileName=" + *quoted + "\r\n\r\n" +
                           content + part + "name=file\r\n\r\n--" + boundary + "--";
  const std::string type = "Content-Type: Multipart/Form-Data; Boundary=" + boundary + "\r\n";
  const Files sent = {{name, content}, {"", ""}};
  Expect(Upload(Pieces(Post("/", type, form))) == sent, "a form's files arrive unchanged");
}

}  // namespace

void TestInput(std::string_view input) {
  const size_t line_end = std::min(input.find('\n'), input.size());
  const std::string line(input.substr(0, line_end));
  const std::string body(input.substr(std::min(line_end + 1, input.size())));
  ExpectToArrive(line, body);
  if (std::ranges::any_of(line, [](unsigned char c) { return iscntrl(c) != 0; })) return;

  const std::string type = "Content-Type: " + line + "\r\n";
  const bool is_gzip = body.starts_with("\x1f\x8b");
  const std::string request = Post("/", is_gzip ? type + kGzipHeader : type, body);
  const std::optional<Files> files = Upload({request});
  Expect(Upload(Pieces(request)) == files, "the files are the same however the bytes are split");
  if (is_gzip) return;
  const size_t half = body.size() / 2;
  const std::string members = Gzip(body.substr(0, half)) + Gzip(body.substr(half));
  Expect(Upload(Pieces(Post("/", type + kGzipHeader, members))) == files, "gzip changes no file");
}

}  // namespace splox::fuzz
