#include "kernels.h"

/* One plain sum a loop: compilers turn that into multiply-add instructions. */
static inline int32_t two_cells(const int16_t *a, const int16_t *b) {
    int32_t sum = 0;
    for (int i = 0; i < 2 * DIMENSIONS; i++) sum += a[i] * b[i];
    return sum;
}

/* The same sums for every window at once: a cell's match then serves four windows, and eight lie in a vector. */
static inline void every_window(const int16_t whole[ROWS][COLUMNS][DIMENSIONS], const Template template, float *fits) {
    enum { WIDE = 32, DOWN = (SHIFTS_Y + 1) / 2 };
    ALIGNED float matches[DOWN][ROWS][WIDE + 8] = {0};
    ALIGNED float cells[ROWS][DIMENSIONS][WIDE] = {0}, shifted[16][DIMENSIONS][WIDE + 8] = {0}, best[ROWS - 1][WIDE];
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            for (int i = 0; i < DIMENSIONS; i++) cells[row][i][column] = whole[row][column][i];
    for (int row = 0; row < ROWS - 1; row++)
        for (int column = 0; column < WIDE; column++) best[row][column] = INT32_MIN;
    for (int parity = 0; parity < 4; parity++) {
        for (int row = 0; row < 16; row++)
            for (int column = 0; column < WIDE; column++)
                for (int i = 0; i < DIMENSIONS; i++) shifted[row][i][column] = template[parity / 2][parity % 2][row][column][i];
        for (int x = parity % 2; x < SHIFTS_X; x += 2) {
            for (int row = 0; row < ROWS; row++)
                for (int first = 0; first < WIDE; first += 16) {
                    Vector sums[DOWN][2] = {0};
                    for (int i = 0; i < DIMENSIONS; i++)
                        for (int down = 0; down < DOWN; down++)
                            for (int j = 0; j < 2; j++)
                                sums[down][j] += VECTOR(cells[row][i] + first + 8 * j) *
                                                 VECTOR(shifted[row + down][i] + x / 2 + first + 8 * j);
                    for (int down = 0; down < DOWN; down++)
                        for (int j = 0; j < 2; j++) VECTOR(matches[down][row] + first + 8 * j) = sums[down][j];
                }
            for (int down = 0; 2 * down + parity / 2 < SHIFTS_Y; down++)
                for (int row = 0; row < ROWS - 1; row++)
                    for (int column = 0; column < WIDE; column++) {
                        const float *upper = matches[down][row] + column, *lower = matches[down][row + 1] + column;
                        float sum = (upper[0] + upper[1]) + (lower[0] + lower[1]);
                        best[row][column] = sum > best[row][column] ? sum : best[row][column];
                    }
        }
    }
    for (int row = 0; row < ROWS - 1; row++)
        for (int column = 0; column < COLUMNS - 1; column++) *fits++ = best[row][column] / (4.0f * UNIT * UNIT);
}

/* For each chosen template and each window of 2x2 cells: the mean match at the best shift. NULL is all of them. */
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
        if (!windows) every_window((const void *)whole, templates[chosen[t]], fits + t * WINDOWS);
        for (int w = 0; windows && w < window_count; w++) {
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
