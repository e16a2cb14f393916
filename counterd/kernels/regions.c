#include "kernels.h"

/* One plain sum a loop: compilers turn that into multiply-add instructions. */
static inline int32_t two_cells(const int16_t *a, const int16_t *b) {
    int32_t sum = 0;
    for (int i = 0; i < 2 * DIMENSIONS; i++) sum += a[i] * b[i];
    return sum;
}

/* For each chosen template and each window of 2x2 cells: the mean match at the best shift. */
WIDEST_VECTORS
void window_fits(const float cells[ROWS][COLUMNS][DIMENSIONS], const Template *templates, const int64_t *chosen,
                 int templates_chosen, const int64_t *windows, int window_count, float *fits) {
    int16_t whole[ROWS * COLUMNS * DIMENSIONS];
    const float *flat = &cells[0][0][0];
    for (int i = 0; i < ROWS * COLUMNS * DIMENSIONS; i++) {
        float inside = flat[i] > -1 ? flat[i] : -1; /* also takes a NaN */
        whole[i] = (int16_t)((inside < 1 ? inside : 1) * UNIT);
    }
    for (int t = 0; t < templates_chosen; t++) {
        for (int w = 0; w < window_count; w++) {
            int row = windows[w] / (COLUMNS - 1), column = windows[w] % (COLUMNS - 1);
            const int16_t *upper = whole + (row * COLUMNS + column) * DIMENSIONS, *lower = upper + COLUMNS * DIMENSIONS;
            int32_t best = INT32_MIN;
            for (int y = 0; y < SHIFTS_Y; y++) {
                for (int x = 0; x < SHIFTS_X; x++) {
                    int first = ((((y & 1) * 2 + (x & 1)) * 16 + row + y / 2) * 32 + column + x / 2) * DIMENSIONS;
                    const int16_t *above = (const int16_t *)templates[chosen[t]] + first, *below = above + 32 * DIMENSIONS;
                    int32_t sum = two_cells(upper, above) + two_cells(lower, below);
                    best = sum > best ? sum : best;
                }
            }
            *fits++ = best / (4.0f * UNIT * UNIT);
        }
    }
}
