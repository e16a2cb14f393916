#include <math.h>

#include "kernels.h"

enum { FURTHEST_REACH = 10 };

static inline int mirrored(int index, int size) { return index < 0 ? -index : index >= size ? 2 * size - 2 - index : index; }

/* The mean of the square around each pixel, with the edges mirrored. */
static inline void box_mean(const float *restrict in, int rows, int columns, int reach, float *restrict out) {
    float padded[LONGEST_SIDE + 2 * FURTHEST_REACH] = {0}, threes[LONGEST_SIDE + 2 * FURTHEST_REACH], *sums = padded + reach;
    int side = 2 * reach + 1;
    for (int y = -reach; y < reach; y++)
        for (int x = 0; x < columns; x++) sums[x] += in[mirrored(y, rows) * columns + x];
    for (int y = 0; y < rows; y++) {
        const float *entering = in + mirrored(y + reach, rows) * columns, *leaving = in + mirrored(y - reach, rows) * columns;
        for (int x = 0; x < columns; x++) sums[x] += entering[x];
        for (int i = 1; i <= reach; i++) sums[-i] = sums[i], sums[columns - 1 + i] = sums[columns - 1 - i];
        for (int x = 0; x < columns + side - 3; x++) threes[x] = padded[x] + padded[x + 1] + padded[x + 2];
        for (int x = 0; x < columns; x++) {
            float sum = 0;
            for (int i = 0; i + 3 <= side; i += 3) sum += threes[x + i];
            for (int i = side - side % 3; i < side; i++) sum += padded[x + i];
            out[y * columns + x] = sum * (1.0f / (side * side));
        }
        for (int x = 0; x < columns; x++) sums[x] -= leaving[x];
    }
}

static inline float mean(const float *values, int rows, int columns) {
    float sums[LONGEST_SIDE] = {0}, sum = 0;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) sums[x] += values[y * columns + x];
    for (int x = 0; x < columns; x++) sum += sums[x];
    return sum / (rows * columns);
}

WIDEST_VECTORS
void flatten_contrast(const uint8_t *visible, int rows, int columns, float *restrict flat) {
    int count = rows * columns;
    float around[count], size[count];
    for (int i = 0; i < count; i++) flat[i] = visible[i];
    box_mean(flat, rows, columns, 6, around);
    for (int i = 0; i < count; i++) flat[i] -= around[i], size[i] = fabsf(flat[i]);
    box_mean(size, rows, columns, FURTHEST_REACH, around);
    /* Stops blank paper's noise from being stretched into print. */
    float least = 0.6f * mean(around, rows, columns) + 0.5f;
    for (int i = 0; i < count; i++) flat[i] /= around[i] + least;
}

WIDEST_VECTORS
void scale_infrared(const uint8_t *infrared, int count, float *restrict scaled) {
    for (int i = 0; i < count; i++) scaled[i] = infrared[i] * (1.0f / 64) - 2;
}

WIDEST_VECTORS
void print_weight(const uint8_t *visible, float weight[ROWS - 1][COLUMNS - 1]) {
    float levels[HEIGHT * WIDTH], around[HEIGHT * WIDTH];
    for (int i = 0; i < HEIGHT * WIDTH; i++) levels[i] = visible[i];
    box_mean(levels, HEIGHT, WIDTH, 3, around);
    for (int row = 0; row < ROWS - 1; row++) {
        /* The ten pixels in the middle of each window, down and then across. */
        float band[WIDTH] = {0};
        for (int y = 4 * row + 2; y < 4 * row + 12; y++)
            for (int x = 0; x < WIDTH; x++) band[x] += fabsf(levels[y * WIDTH + x] - around[y * WIDTH + x]);
        for (int column = 0; column < COLUMNS - 1; column++) {
            float sum = 0;
            for (int x = 4 * column + 2; x < 4 * column + 12; x++) sum += band[x];
            weight[row][column] = sum / 100 + 0.1f;
        }
    }
    float usual = mean((float *)weight, ROWS - 1, COLUMNS - 1);
    for (float *each = (float *)weight; each < (float *)weight + WINDOWS; each++) *each = sqrtf(2 * *each / (*each + usual));
}
