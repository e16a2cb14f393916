/* Python's way in. Every size and index is checked here, so that the loops need not. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "kernels.h"

enum { NOTE_BYTES = 3 * HEIGHT * WIDTH };

static PyObject *finish(PyObject *result, Py_buffer *buffers, int count) {
    for (int i = 0; i < count; i++) PyBuffer_Release(&buffers[i]);
    if (!result && !PyErr_Occurred()) PyErr_SetString(PyExc_ValueError, "an array has the wrong size, type or index");
    return result;
}

static int indices_below(const Py_buffer *indices, Py_ssize_t limit) {
    if (indices->itemsize != sizeof(int64_t) || indices->len > 8 * 4096) return 0;
    const int64_t *index = indices->buf;
    for (Py_ssize_t i = 0; i < indices->len / indices->itemsize; i++)
        if (index[i] < 0 || index[i] >= limit) return 0;
    return 1;
}

/* How many rows of that many lights and pixels a buffer holds, or -1. */
static int rows_in(const Py_buffer *lines, int lights, int width) {
    if ((lights != 1 && lights != 3) || width < 2 || width > WIDEST_LINE || lines->len % (lights * width)) return -1;
    return lines->len / (lights * width) < INT_MAX ? lines->len / (lights * width) : -1;
}

static PyObject *py_correct_lines(PyObject *module, PyObject *arguments) {
    Py_buffer b[3], *pixels = b, *dark = b + 1, *gain = b + 2;
    int lights, width, binning;
    if (!PyArg_ParseTuple(arguments, "y*iiiy*y*", pixels, &lights, &width, &binning, dark, gain)) return NULL;
    PyObject *lines = NULL;
    int rows = rows_in(pixels, lights, width);
    if (rows >= 0 && binning >= 1 && binning <= MOST_BINNING && dark->len == lights * (width / binning) &&
        gain->len == dark->len * (Py_ssize_t)sizeof(float))
        lines = PyByteArray_FromStringAndSize(NULL, rows / binning * dark->len);
    if (lines)
        correct_lines(pixels->buf, rows / binning, lights, width, binning, dark->buf, gain->buf,
                      (uint8_t *)PyByteArray_AsString(lines));
    return finish(lines, b, 3);
}

static PyObject *py_find_paper(PyObject *module, PyObject *arguments) {
    Py_buffer b[2], *lines = b, *paper = b + 1;
    int lights, width;
    PaperLimits limits;
    if (!PyArg_ParseTuple(arguments, "y*ii(bbb)w*", lines, &lights, &width, &limits.reflects_above, &limits.shades_below,
                          &limits.row_pixels, paper))
        return NULL;
    int rows = rows_in(lines, lights, width);
    PyObject *covered = rows >= 0 && rows == rows_in(paper, 1, width) ? PyByteArray_FromStringAndSize(NULL, rows) : NULL;
    if (covered) find_paper(lines->buf, rows, lights, width, limits, paper->buf, (uint8_t *)PyByteArray_AsString(covered));
    return finish(covered, b, 2);
}

static PyObject *py_smooth_lines(PyObject *module, PyObject *arguments) {
    Py_buffer b[2], *lines = b, *smooth = b + 1;
    int lights, width, first;
    if (!PyArg_ParseTuple(arguments, "y*iiiw*", lines, &lights, &width, &first, smooth)) return NULL;
    int rows = rows_in(lines, lights, width), fits = rows >= 0 && first >= 0 && smooth->len >= lines->len;
    if (fits) smooth_lines(lines->buf, first, rows, lights * width, smooth->buf);
    return finish(fits ? Py_NewRef(Py_None) : NULL, b, 2);
}

static PyObject *py_find_jumps(PyObject *module, PyObject *arguments) {
    Py_buffer ticks;
    int lights;
    long long before, limit;
    if (!PyArg_ParseTuple(arguments, "y*iLL", &ticks, &lights, &before, &limit)) return NULL;
    int rows = rows_in(&ticks, lights, sizeof(int64_t));
    PyObject *jumps = rows >= 0 && ticks.itemsize == sizeof(int64_t) ? PyByteArray_FromStringAndSize(NULL, rows) : NULL;
    if (jumps) find_jumps(ticks.buf, rows, lights, before, limit, (uint8_t *)PyByteArray_AsString(jumps));
    return finish(jumps, &ticks, 1);
}

static PyObject *py_run_network(PyObject *module, PyObject *arguments) {
    Py_buffer b[2], *input = b, *weights = b + 1;
    if (!PyArg_ParseTuple(arguments, "y*y*", input, weights)) return NULL;
    PyObject *outputs = NULL;
    if ((input->len == sizeof(Plane) || input->len == sizeof(Plane[3])) && weights->len == sizeof(Weights))
        outputs = PyByteArray_FromStringAndSize(NULL, sizeof(Outputs));
    if (outputs) run_network(input->buf, input->len / sizeof(Plane), weights->buf, (Outputs *)PyByteArray_AsString(outputs));
    return finish(outputs, b, 2);
}

static PyObject *py_network_input(PyObject *module, PyObject *arguments) {
    Py_buffer planes;
    int rows, columns, channels;
    if (!PyArg_ParseTuple(arguments, "y*iii", &planes, &rows, &columns, &channels)) return NULL;
    int fits = rows >= SHORTEST_SIDE && rows <= LONGEST_SIDE && columns >= SHORTEST_SIDE && columns <= LONGEST_SIDE;
    int size = fits ? rows * columns : 0;
    PyObject *input = NULL;
    if (fits && (channels == 1 || channels == 3) && (planes.len == size || planes.len == 3 * size))
        input = PyByteArray_FromStringAndSize(NULL, sizeof(float) * channels * size);
    if (input) {
        float *scaled = (float *)PyByteArray_AsString(input);
        flatten_contrast(planes.buf, rows, columns, scaled);
        if (planes.len > size) scale_infrared((uint8_t *)planes.buf + size, (channels - 1) * size, scaled + size);
        else memset(scaled + size, 0, sizeof(float) * (channels - 1) * size);
    }
    return finish(input, &planes, 1);
}

static PyObject *py_print_weight(PyObject *module, PyObject *arguments) {
    Py_buffer visible;
    if (!PyArg_ParseTuple(arguments, "y*", &visible)) return NULL;
    PyObject *weight = visible.len == HEIGHT * WIDTH ? PyByteArray_FromStringAndSize(NULL, sizeof(float[WINDOWS])) : NULL;
    if (weight) print_weight(visible.buf, (void *)PyByteArray_AsString(weight));
    return finish(weight, &visible, 1);
}

static PyObject *py_window_fits(PyObject *module, PyObject *arguments) {
    Py_buffer b[4], *cells = b, *templates = b + 1, *chosen = b + 2, *windows = b + 3;
    if (!PyArg_ParseTuple(arguments, "y*y*y*z*", cells, templates, chosen, windows)) return NULL;
    PyObject *fits = NULL;
    if (cells->len == sizeof(float[ROWS][COLUMNS][DIMENSIONS]) &&
        indices_below(chosen, templates->len / sizeof(Template)) && (!windows->buf || indices_below(windows, WINDOWS))) {
        int count = chosen->len / sizeof(int64_t), window_count = windows->buf ? windows->len / sizeof(int64_t) : WINDOWS;
        if ((fits = PyByteArray_FromStringAndSize(NULL, sizeof(float) * count * window_count)))
            window_fits(cells->buf, templates->buf, chosen->buf, count, windows->buf, window_count,
                        (float *)PyByteArray_AsString(fits));
    }
    return finish(fits, b, 4);
}

static PyObject *py_infrared_reference(PyObject *module, PyObject *arguments) {
    Py_buffer planes;
    if (!PyArg_ParseTuple(arguments, "y*", &planes)) return NULL;
    PyObject *reference = planes.len == NOTE_BYTES ? PyByteArray_FromStringAndSize(NULL, sizeof(Reference)) : NULL;
    if (reference) infrared_reference(planes.buf, (Reference *)PyByteArray_AsString(reference));
    return finish(reference, &planes, 1);
}

static PyObject *py_infrared_statistics(PyObject *module, PyObject *arguments) {
    Py_buffer b[3], *planes = b, *hole = b + 1, *reference = b + 2;
    if (!PyArg_ParseTuple(arguments, "y*y*y*", planes, hole, reference)) return NULL;
    PyObject *statistics = NULL;
    if (planes->len == NOTE_BYTES && (!hole->len || hole->len == HEIGHT * WIDTH) && reference->len == sizeof(Reference))
        statistics = PyByteArray_FromStringAndSize(NULL, sizeof(Statistics));
    if (statistics)
        infrared_statistics(planes->buf, hole->len ? hole->buf : NULL, reference->buf,
                            (Statistics *)PyByteArray_AsString(statistics));
    return finish(statistics, b, 3);
}

static PyMethodDef methods[] = {
    {"correct_lines", py_correct_lines, METH_VARARGS, NULL},
    {"find_paper", py_find_paper, METH_VARARGS, NULL},
    {"smooth_lines", py_smooth_lines, METH_VARARGS, NULL},
    {"find_jumps", py_find_jumps, METH_VARARGS, NULL},
    {"run_network", py_run_network, METH_VARARGS, NULL},
    {"network_input", py_network_input, METH_VARARGS, NULL},
    {"print_weight", py_print_weight, METH_VARARGS, NULL},
    {"window_fits", py_window_fits, METH_VARARGS, NULL},
    {"infrared_reference", py_infrared_reference, METH_VARARGS, NULL},
    {"infrared_statistics", py_infrared_statistics, METH_VARARGS, NULL},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_kernels", NULL, -1, methods};

PyMODINIT_FUNC PyInit__kernels(void) {
    prepare_infrared();
    return PyModule_Create(&definition);
}
