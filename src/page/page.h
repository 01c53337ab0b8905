/* One HTML file that shows the graph before and after: the files of view/, around the data of this run. */
#ifndef ONNXFOLD_PAGE_PAGE_H
#define ONNXFOLD_PAGE_PAGE_H

#include "src/job/job.h"

void write_page(Text *text, const Job *job);

/* Made by embed.sh. Each ends in a NUL. */
extern const unsigned char page_opening[], page_closing[];

#endif
