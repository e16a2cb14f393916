/* The joint network, in single precision. Maps are stored [row][column][map], eight maps to a vector.
 *
 * The convolutions on 24 maps are Winograd's F(4x4, 3x3): a tile of 6x6 inputs gives 4x4 outputs with a quarter of
 * the multiplications, and pooling takes those before they are ever stored. */
#include <math.h>
#include <string.h>

#include "kernels.h"

enum { LANES = 8, GROUP = 4 }; /* tiles that share each load of the weights */
enum { POOLED_ROWS = 2 * ROWS + 2, POOLED_COLUMNS = 2 * COLUMNS + 2 };

INLINE Vector highest(Vector a, Vector b) {
    for (int i = 0; i < LANES; i++) a[i] = a[i] > b[i] ? a[i] : b[i];
    return a;
}

INLINE Vector rectified(Vector a) { return highest(a, (Vector){0}); }

/* The first convolution and its pooling along one row: `abreast` vectors of maps for `span` pixels at once. */
INLINE void first_maps(const Plane *input, int channels, int row, const Weights *weights, int from, int abreast, int span,
                       float out[POOLED_COLUMNS][MAPS]) {
    for (int column = 0; column < 2 * POOLED_COLUMNS; column += span) {
        Vector sums[2][4][3] = {0};
        for (int channel = 0; channel < channels; channel++)
            for (int y = 0; y < 3; y++)
                for (int x = 0; x < 3; x++)
                    for (int i = 0; i < 2; i++)
                        for (int j = 0; j < span; j++)
                            for (int k = 0; k < abreast; k++)
                                sums[i][j][k] += input[channel][2 * row + y + i][column + x + j] *
                                                 VECTOR(weights->first[channel][y][x] + from + k * LANES);
        for (int j = 0; j < span; j += 2)
            for (int k = 0; k < abreast; k++) {
                Vector pooled = highest(highest(sums[0][j][k], sums[0][j + 1][k]), highest(sums[1][j][k], sums[1][j + 1][k]));
                VECTOR(out[(column + j) / 2] + from + k * LANES) =
                    rectified(pooled + VECTOR(weights->first_bias + from + k * LANES));
            }
    }
}

INLINE void spread(const float *in, int in_step, float *out, int out_step) {
    Vector d[6];
    for (int i = 0; i < 6; i++) d[i] = VECTOR(in + i * in_step);
    Vector a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = d[3] - d[1];
    VECTOR(out) = 4 * (d[0] - d[2]) + c;
    VECTOR(out + out_step) = a + b;
    VECTOR(out + 2 * out_step) = a - b;
    VECTOR(out + 3 * out_step) = c + 2 * e;
    VECTOR(out + 4 * out_step) = c - 2 * e;
    VECTOR(out + 5 * out_step) = d[5] - d[3] - 4 * e;
}

INLINE void gather(const float *in, int in_step, float *out, int out_step) {
    Vector m[6];
    for (int i = 0; i < 6; i++) m[i] = VECTOR(in + i * in_step);
    Vector a = m[1] + m[2], b = m[1] - m[2], c = m[3] + m[4], d = m[3] - m[4];
    VECTOR(out) = m[0] + a + c;
    VECTOR(out + out_step) = b + 2 * d;
    VECTOR(out + 2 * out_step) = a + 4 * c;
    VECTOR(out + 3 * out_step) = b + 8 * d + m[5];
}

/* A group of tiles. `corners` point into maps of `columns` columns; `abreast` vectors of outputs are summed at once. */
INLINE void convolve(const float *corners[GROUP], int columns, int inputs, const float *weights, int outputs, int abreast,
                     float out[GROUP][4][4][MAPS]) {
    ALIGNED float points[36][GROUP][MAPS], products[36][GROUP][MAPS], half[6][6][LANES];
    enum { POINT = GROUP * MAPS };
    for (int tile = 0; tile < GROUP; tile++)
        for (int map = 0; map < inputs; map += LANES) {
            for (int x = 0; x < 6; x++) spread(corners[tile] + x * MAPS + map, columns * MAPS, half[0][x], 6 * LANES);
            for (int y = 0; y < 6; y++) spread(half[y][0], LANES, points[6 * y][tile] + map, POINT);
        }
    for (int point = 0; point < 36; point++)
        for (int first = 0; first < outputs; first += abreast * LANES) {
            Vector sums[GROUP][3] = {0};
            for (int map = 0; map < inputs; map++)
                for (int tile = 0; tile < GROUP; tile++)
                    for (int i = 0; i < abreast; i++)
                        sums[tile][i] += points[point][tile][map] *
                                         VECTOR(weights + (point * inputs + map) * outputs + first + i * LANES);
            for (int tile = 0; tile < GROUP; tile++)
                for (int i = 0; i < abreast; i++) VECTOR(products[point][tile] + first + i * LANES) = sums[tile][i];
        }
    for (int tile = 0; tile < GROUP; tile++)
        for (int map = 0; map < outputs; map += LANES) {
            for (int x = 0; x < 6; x++) gather(products[x][tile] + map, 6 * POINT, half[0][x], 6 * LANES);
            for (int y = 0; y < 4; y++) gather(half[y][0], LANES, out[tile][y][0] + map, MAPS);
        }
}

/* With room for whole tiles. The second also has a rim of zeros, which is the context convolution's padding. */
typedef float FirstMaps[POOLED_ROWS + 2][POOLED_COLUMNS][MAPS];
typedef float SecondMaps[ROWS + 5][COLUMNS + 2][MAPS];

INLINE void second_maps(FirstMaps first, int from, int count, const float *weights, const float *bias, SecondMaps second) {
    enum { ACROSS = COLUMNS / 2, TILES = (ROWS + 1) / 2 * ACROSS };
    ALIGNED float out[GROUP][4][4][MAPS];
    for (int start = 0; start < TILES; start += GROUP) {
        const float *corners[GROUP];
        for (int i = 0; i < GROUP; i++) corners[i] = first[(start + i) % TILES / ACROSS * 4][(start + i) % ACROSS * 4] + from;
        convolve(corners, POOLED_COLUMNS, count, weights, count, count / LANES, out);
        for (int i = 0; i < GROUP; i++)
            for (int y = 0, row = (start + i) / ACROSS * 2; y < 4 && row < ROWS; y += 2, row++)
                for (int x = 0; x < 4; x += 2)
                    for (int map = 0; map < count; map += LANES) {
                        Vector upper = highest(VECTOR(out[i][y][x] + map), VECTOR(out[i][y][x + 1] + map));
                        Vector lower = highest(VECTOR(out[i][y + 1][x] + map), VECTOR(out[i][y + 1][x + 1] + map));
                        VECTOR(second[1 + row][1 + (start + i) % ACROSS * 2 + x / 2] + from + map) =
                            rectified(highest(upper, lower) + VECTOR(bias + from + map));
                    }
    }
}

/* Four cells side by side, from their context maps. */
INLINE void project(float context[4][MAPS], const Weights *weights, float cells[4][DIMENSIONS]) {
    Vector sums[4][2];
    for (int x = 0; x < 4; x++) {
        for (int map = 0; map < MAPS; map += LANES)
            VECTOR(context[x] + map) = rectified(VECTOR(context[x] + map) + VECTOR(weights->context_bias + map));
        for (int i = 0; i < 2; i++) sums[x][i] = VECTOR(weights->projection_bias + i * LANES);
    }
    for (int map = 0; map < MAPS; map++)
        for (int x = 0; x < 4; x++)
            for (int i = 0; i < 2; i++) sums[x][i] += context[x][map] * VECTOR(weights->projection[map] + i * LANES);
    for (int x = 0; x < 4; x++) {
        Vector s = sums[x][0] * sums[x][0] + sums[x][1] * sums[x][1];
        float length = sqrtf(((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7])));
        for (int i = 0; i < 2; i++) VECTOR(cells[x] + i * LANES) = sums[x][i] * (length ? 1 / length : 0);
    }
}

INLINE void describe(SecondMaps second, const Weights *weights, float cells[ROWS][COLUMNS][DIMENSIONS]) {
    ALIGNED float out[GROUP][4][4][MAPS];
    for (int column = 0; column < COLUMNS; column += 4) {
        const float *corners[GROUP];
        for (int i = 0; i < GROUP; i++) corners[i] = second[4 * i][column];
        convolve(corners, COLUMNS + 2, SHARED_MAPS, (const float *)weights->context, MAPS, 2, out);
        for (int row = 0; row < ROWS; row++) project(out[row / 4][row % 4], weights, cells[row] + column);
    }
}

INLINE void sum_hidden(SecondMaps second, const Weights *weights, float hidden[HIDDEN]) {
    Vector sums[2][HIDDEN / LANES] = {0};
    for (int row = 0; row < ROWS; row++) {
        const float *maps = (const float *)second[1 + row] + MAPS, *weight = (const float *)weights->hidden[row];
        for (int input = 0; input < COLUMNS * MAPS; input += 2)
            for (int j = 0; j < 2; j++)
                for (int i = 0; i < HIDDEN / LANES; i++)
                    sums[j][i] += maps[input + j] * VECTOR(weight + (input + j) * HIDDEN + i * LANES);
    }
    for (int i = 0; i < HIDDEN / LANES; i++)
        VECTOR(hidden + i * LANES) = rectified(sums[0][i] + sums[1][i] + VECTOR(weights->hidden_bias + i * LANES));
}

FUSED_VECTORS
void run_network(const Plane *input, int channels, const Weights *weights, Outputs *outputs) {
    ALIGNED FirstMaps first;
    ALIGNED SecondMaps second = {0};
    memset(first[POOLED_ROWS], 0, 2 * sizeof *first);
    for (int row = 0; row < POOLED_ROWS; row++) {
        first_maps(input, 1, row, weights, 0, SHARED_MAPS / LANES, 2, first[row]);
        first_maps(input, channels, row, weights, SHARED_MAPS, OWN_MAPS / LANES, 4, first[row]);
    }
    second_maps(first, 0, SHARED_MAPS, (const float *)weights->second_shared, weights->second_bias, second);
    second_maps(first, SHARED_MAPS, OWN_MAPS, (const float *)weights->second_own, weights->second_bias, second);
    describe(second, weights, outputs->cells);
    sum_hidden(second, weights, outputs->hidden);
}
