// Where every sandbox finds the host's ripgrep, and the flags that the search tools give it.
#pragma once

namespace splox::jail {

inline constexpr char kRipgrepDirectory[] = "/run/splox/rg";
inline constexpr char kRipgrepProgram[] = "rg";
inline constexpr char kRipgrepLoader[] = "ld.so";  // Absent if the program is static.

// How both search tools walk a tree, and how compute_grep has its lines printed.
inline constexpr const char* kRipgrepWalkFlags[] = {"--no-config", "--no-messages", "--null",
                                                    "--hidden", "--glob=!.git"};
inline constexpr const char* kRipgrepLineFlags[] = {"--crlf",       "--with-filename",
                                                    "--no-heading", "--line-number",
                                                    "--column",     "--no-context-separator"};

}  // namespace splox::jail
