// Makes the calls listed on standard input, and writes what each leaves to standard output.
// calls.h has a table of the procedures, each with a stub that unpacks its arguments.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "library.h"

struct argument {
    int64_t bytes; // of the array that follows; 0 for a control value
    int64_t value;
    int64_t strides[2];
};
typedef void function(void);
struct entry {
    void (*stub)(function *, library_Context *, const struct argument *);
    function *procedure;
};
#include "calls.h"

// The interpreter's exp2, once the emitted one's result is seen to be within its bound.
double exact_exp2(double x, double emitted, int bits, int is_approx) {
    int digits = bits == 32 ? 24 : 53, least = bits == 32 ? -126 : -1022;
    long double exact = exp2l(x);
    double rounded = bits == 32 ? (float)exp2(x) : exp2(x);
    int is_right = emitted == rounded || (isnan(x) && isnan(emitted));
    if (is_approx && !(least <= x && x <= 1 - least)) {
        is_right = !(x < least) || (0 <= emitted && emitted <= ldexp(1, least));
    } else if (!is_right && isfinite(exact)) {
        long double ulp = ldexpl(1, (x < least ? least : ilogbl(exact)) + 1 - digits);
        is_right = fabsl(emitted - exact) <= (is_approx ? 4 : 2) * ulp;
    }
    if (!is_right) {
        fprintf(stderr, "exp2(%a) gave %a, which is outside its bound\n", x, emitted);
        exit(1);
    }
    return rounded;
}

static void get(void *to, size_t bytes) {
    if (fread(to, 1, bytes, stdin) != bytes) abort();
}

int main(void) {
    int64_t head[2]; // the procedure, and how many arguments it has
    while (fread(head, sizeof head, 1, stdin)) {
        library_Context context;
        struct argument args[head[1]], *end = args + head[1];
        get(&context, sizeof context);
        for (struct argument *a = args; a < end; a++) {
            get(a, sizeof *a);
            if (!a->bytes) continue;
            // Exactly as long as the array, so that ASan sees one element too far.
            void *data;
            if (posix_memalign(&data, 64, a->bytes)) abort();
            get(data, a->bytes);
            a->value = (intptr_t)data;
        }
        entries[head[0]].stub(entries[head[0]].procedure, &context, args);
        fwrite(&context, sizeof context, 1, stdout);
        for (struct argument *a = args; a < end; a++) {
            if (!a->bytes) continue;
            fwrite((void *)a->value, 1, a->bytes, stdout);
            free((void *)a->value);
        }
    }
    return 0;
}
