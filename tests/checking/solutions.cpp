// Solutions to three problems, right and faulty. The first argument picks one.
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <vector>

template <class Real, class Whole>
double mice(int rounds, bool guards_empty_bag) {
    int w, b;
    if (scanf("%d %d", &w, &b) != 2) return -1;
    if (!guards_empty_bag && w + b == 0) return Real(w) / Real(w + b);
    std::vector<Real> reach(w + 1, 0);  // By the white mice left, before her draw.
    reach[w] = 1;
    Real wins = 0;
    for (int n = w + b; n > 0 && rounds-- > 0; n -= 3) {
        for (int white = 1; white <= w && white <= n; white++) {
            Real here = reach[white];
            Whole black = n - white, ways = Whole(n) * (n - 1) * (n - 2);
            wins += here * white / n;
            reach[white] = n < 3 ? 0 : here * Real(black * (black - 1) * (black - 2)) / Real(ways);
            if (n >= 3) reach[white - 1] += here * Real(black * (black - 1) * white) / Real(ways);
        }
    }
    return wins;
}

double coins(int longest) {
    int n;
    if (scanf("%d", &n) != 1) return -1;
    std::vector<double> heads(n + 1, 0);
    heads[0] = 1;
    for (int i = 0; i < n && i < longest; i++) {
        double p;
        if (scanf("%lf", &p) != 1) return -1;
        for (int k = n; k >= 0; k--) heads[k] = heads[k] * (1 - p) + (k ? heads[k - 1] * p : 0);
    }
    double more = 0;
    for (int k = n / 2 + 1; k <= n; k++) more += heads[k];
    return more;
}

template <class Whole>
long long hits(bool reduces) {
    const long long modulus = 998244353, hundredth = 828542813;
    long long health, percent, last = 0, before = 0;
    if (scanf("%lld %lld", &health, &percent) != 2) return -1;
    Whole twice = percent * hundredth % modulus, once = (100 - percent) * hundredth % modulus;
    while (health--) {
        long long mean = 1 + once * Whole(last) % modulus + twice * Whole(before) % modulus;
        before = last % modulus;
        last = reduces || health ? mean % modulus : mean;
    }
    return last;
}

int main(int, char** arguments) {
    std::string name = arguments[1];
    if (name == "mice") printf("%.12f\n", mice<double, long long>(1000, true));
    if (name == "mice-overflow") printf("%.12f\n", mice<double, int>(1000, true));
    if (name == "mice-cut-off") printf("%.12f\n", mice<double, long long>(100, true));
    if (name == "mice-empty-bag") printf("%.12f\n", mice<double, long long>(1000, false));
    if (name == "mice-float") printf("%.12f\n", mice<float, long long>(1000, true));
    if (name == "coins") printf("%.12f\n", coins(1000));
    if (name == "coins-short-buffer") printf("%.12f\n", coins(32));
    if (name == "hits") printf("%lld\n", hits<long long>(true));
    if (name == "hits-overflow") printf("%lld\n", hits<int>(true));
    if (name == "hits-unreduced") printf("%lld\n", hits<long long>(false));
}
