// Calls generated kernels. The same binary runs on any x86-64 CPU, at that CPU's vector width.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "kernels.h"

int main() {
    constexpr int n = 1003;  // not a whole number of vectors
    constexpr float rate = 0.5f;
    std::vector<float> time(n), half_lives(n, 1.0f), remaining(n);
    for (int i = 0; i < n; i++) time[i] = i / 32.0f;

    saxpy(nullptr, n, &rate, time.data(), half_lives.data());
    decay(nullptr, n, half_lives.data(), remaining.data());

    double worst = 0;
    bool is_right = true;
    for (int i = 0; i < n; i++) {
        const double error = std::abs(remaining[i] / std::exp2(-(1.0 + rate * time[i])) - 1);
        worst = std::max(worst, error);
        is_right = is_right && error < 1e-6;
    }
    std::printf("ran the %s kernels; largest relative error %.1e\n", kernels_target(), worst);
    return is_right ? 0 : 1;
}
