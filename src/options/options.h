/* Options by name, as the command, the library and Python all give them. */
#ifndef ONNXFOLD_OPTIONS_OPTIONS_H
#define ONNXFOLD_OPTIONS_OPTIONS_H

#include "onnxfold.h"
#include "src/job/settings.h"

/* NULL past the last. */
const onnxfold_option *option_at(size_t index);

Settings default_settings(void);
/* Fails with STATUS_BAD_ARGUMENT. What the settings keep is put in the arena. */
void settings_set(Arena *arena, Settings *settings, const char *key, const char *value);

/* Skips one of our rules, or those with the effect of one of onnxsim's or onnxslim's. Fails for any other name. */
void skip_rule(Arena *scratch, Options *options, const char *name);
/* All but the passes that folding consists of. */
void skip_all_rules(Options *options);
/* Fails if the target names a rule that there is not. */
void check_skipped_rules(Arena *scratch, const Target *target);

#endif
