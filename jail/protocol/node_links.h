// The symbolic links that the node keeps on the disk of a sandbox with a harness. It makes them
// again when they are missing, so diffs, commits and exports leave them out.
#pragma once

namespace splox::jail {

// Splox's home directory, and what it holds as a link. It is beside kHome.
inline constexpr char kSecondHome[] = "/home/daytona";
inline constexpr char kSecondHomeTarget[] = "user";

// The tool host starts the target of each link that it puts here with the mark.
inline constexpr char kSkillLibrary[] = "/home/user/skills";
inline constexpr char kSkillLinkMark[] = "/./";

}  // namespace splox::jail
