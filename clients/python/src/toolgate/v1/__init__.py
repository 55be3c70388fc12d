"""The generated API: messages in *_pb2, and stubs in *_pb2_grpc."""
