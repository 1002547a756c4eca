#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/entry.h"

int main(int argc, char** argv) { splox::cli::Main(splox::cli::AllCommands(), argc, argv); }
