libcore_la_SOURCES += proto/annotations.c
libcore_la_SOURCES += proto/model_io.h
libcore_la_SOURCES += proto/destination.c
libcore_la_SOURCES += proto/destination.h
libcore_la_SOURCES += proto/formats.c
libcore_la_SOURCES += proto/formats.h
libcore_la_SOURCES += proto/paths.c
libcore_la_SOURCES += proto/paths.h
libcore_la_SOURCES += proto/plain_records.c
libcore_la_SOURCES += proto/read_external.c
libcore_la_SOURCES += proto/read_graph.c
libcore_la_SOURCES += proto/read_model.c
libcore_la_SOURCES += proto/read_tensor.c
libcore_la_SOURCES += proto/read_varints.c
libcore_la_SOURCES += proto/reader.h
libcore_la_SOURCES += proto/scan.c
libcore_la_SOURCES += proto/scan.h
libcore_la_SOURCES += proto/schema.c
libcore_la_SOURCES += proto/schema.h
libcore_la_SOURCES += proto/staged_file.c
libcore_la_SOURCES += proto/staged_file.h
libcore_la_SOURCES += proto/stream.c
libcore_la_SOURCES += proto/stream.h
libcore_la_SOURCES += proto/write_bytes.c
libcore_la_SOURCES += proto/write_graph.c
libcore_la_SOURCES += proto/write_model.c
libcore_la_SOURCES += proto/write_types.c
libcore_la_SOURCES += proto/writer.h

nodist_libcore_la_SOURCES = proto/onnx.pb-c.c proto/onnx.pb-c.h
BUILT_SOURCES += proto/onnx.pb-c.c proto/onnx.pb-c.h
CLEANFILES += proto/onnx.pb-c.c proto/onnx.pb-c.h
EXTRA_DIST += proto/onnx.proto

proto/onnx.pb-c.h: proto/onnx.pb-c.c
proto/onnx.pb-c.c: $(srcdir)/proto/onnx.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/proto/onnx.proto
