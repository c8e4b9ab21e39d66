package dev.featuresink.lance.log;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnknownFieldSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A Protocol Buffers message, read by field number, so that fields of later versions do no harm.
 */
final class ProtoMessage {
    private final UnknownFieldSet fields;

    private ProtoMessage(UnknownFieldSet fields) {
        this.fields = fields;
    }

    static ProtoMessage parse(ByteString bytes) throws IOException {
        return new ProtoMessage(UnknownFieldSet.parseFrom(bytes));
    }

    boolean has(int field) {
        return fields.hasField(field);
    }

    long number(int field) {
        List<Long> values = fields.getField(field).getVarintList();
        return values.isEmpty() ? 0 : values.get(0);
    }

    /** A repeated number, packed or not. */
    List<Long> numbers(int field) throws IOException {
        List<Long> numbers = new ArrayList<>(fields.getField(field).getVarintList());
        for (ByteString packed : fields.getField(field).getLengthDelimitedList()) {
            CodedInputStream values = packed.newCodedInput();
            while (!values.isAtEnd()) {
                numbers.add(values.readUInt64());
            }
        }
        return numbers;
    }

    String text(int field) {
        return bytes(field).toStringUtf8();
    }

    ProtoMessage message(int field) throws IOException {
        return parse(bytes(field));
    }

    List<ProtoMessage> messages(int field) throws IOException {
        List<ProtoMessage> messages = new ArrayList<>();
        for (ByteString each : fields.getField(field).getLengthDelimitedList()) {
            messages.add(parse(each));
        }
        return messages;
    }

    ByteString bytes(int field) {
        List<ByteString> values = fields.getField(field).getLengthDelimitedList();
        return values.isEmpty() ? ByteString.EMPTY : values.get(0);
    }
}
