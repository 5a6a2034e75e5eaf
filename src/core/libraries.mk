# What the core links with, in the extension and in its own tests.
CORE_LIBS := -lzstd -llz4 -lsnappy -lz -lbrotlidec -lpcre2-8 -lcurl -lssl -lcrypto -lexpat -ljansson \
	-luring -lm
