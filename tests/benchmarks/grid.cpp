// Millionaire by the textbook dynamic programme in doubles: every stake on the finest grid.
#include <algorithm>
#include <vector>

extern "C" double millionaire(int rounds, double p, long long money) {
    const int goal = 1 << rounds;
    std::vector<double> later(goal + 1), now(goal + 1);
    later[goal] = 1;
    for (int round = 0; round < rounds; round++) {
        for (int held = 0; held <= goal; held++) {
            double best = 0;
            for (int stake = 0; stake <= std::min(held, goal - held); stake++)
                best = std::max(best, p * later[held + stake] + (1 - p) * later[held - stake]);
            now[held] = best;
        }
        later.swap(now);
    }
    return later[money * goal / 1000000];
}
