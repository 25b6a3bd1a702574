#pragma once

#include <iosfwd>

namespace conformance {

/// Answers each line of `requests` with one line. bench/cliffs/sides.py gives the protocol.
void time_cases(std::istream& requests, std::ostream& answers);

}  // namespace conformance
