// BUGS names the faults that the commit under test has, so that one build serves a whole history.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <string>

static bool HasBug(const char* name) {
  const char* bugs = std::getenv("BUGS");
  return bugs && std::string(bugs).find(name) != std::string::npos;
}

// Counts its runs in the file that RAN_RING names, and loses in an uneven but repeatable way.
static bool LosesTheRace() {
  std::ofstream count(std::getenv("RAN_RING"), std::ios::app | std::ios::ate);
  const std::string luck = "..x.x..x.x";
  const bool loses = luck[count.tellp() % luck.size()] == 'x';
  count << '.';
  return loses;
}

TEST(Gemm, Square) { EXPECT_EQ(3 * 3, 9); }
TEST(Fft, RoundTrip) { EXPECT_FALSE(HasBug("fft")) << "the inverse is off by one"; }
TEST(Allreduce, Ring) { EXPECT_FALSE(HasBug("race") && LosesTheRace()) << "a rank read a stale buffer"; }

struct Tile : testing::TestWithParam<int> {};
TEST_P(Tile, Even) { EXPECT_EQ(GetParam() % 2, 0); }
INSTANTIATE_TEST_SUITE_P(Sizes, Tile, testing::Values(16, 32));
